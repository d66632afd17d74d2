#include <cstdio>

__global__ void saxpy(int count, float a, const float *x, float *y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) y[i] += a * x[i];
}

int main() {
  const int count = 1000;
  float *x, *y;
  if (cudaMallocManaged(&x, count * sizeof *x) || cudaMallocManaged(&y, count * sizeof *y)) {
    std::puts(cudaGetErrorString(cudaGetLastError()));
    return 1;
  }
  for (int i = 0; i < count; ++i) x[i] = i, y[i] = 1;

  saxpy<<<(count + 255) / 256, 256>>>(count, 2, x, y);
  cudaDeviceSynchronize();

  int wrong = 0;
  for (int i = 0; i < count; ++i) wrong += y[i] != 2 * i + 1;
  std::printf("%d wrong values: %s\n", wrong, cudaGetErrorString(cudaGetLastError()));
  return wrong != 0;
}
