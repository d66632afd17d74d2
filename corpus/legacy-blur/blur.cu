#include <cstdio>

__global__ void blur(float *values, int size) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < size) values[i] = expf(-values[i] / size);
}

int main() {
  float *values = nullptr;
  if (cudaMallocManaged(&values, 64 * sizeof(float)) != cudaSuccess) return 1;
  for (int i = 0; i < 64; ++i) values[i] = i;
  blur<<<1, 64>>>(values, 64);
  cudaDeviceSynchronize();
  std::printf("%g\n", values[63]);
}
