// Shades a unit sphere that is lit from the viewer.
extern "C" __global__ void shade_sphere(float *image) {
  float x = 2.0f * threadIdx.x / blockDim.x - 1, y = 2.0f * blockIdx.x / gridDim.x - 1;
  image[blockIdx.x * blockDim.x + threadIdx.x] = sqrtf(fmaxf(0, 1 - x * x - y * y));
}
