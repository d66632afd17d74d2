#include <cstdio>

__global__ void wave(float *values, int size) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < size) values[i] = sinf(values[i] + PHASE);
}

int main() {
  float *values = nullptr;
  if (cudaMallocManaged(&values, 64 * sizeof(float)) != cudaSuccess) return 1;
  for (int i = 0; i < 64; ++i) values[i] = i;
  wave<<<1, 64>>>(values, 64);
  cudaDeviceSynchronize();
  std::printf("%g\n", values[63]);
}
