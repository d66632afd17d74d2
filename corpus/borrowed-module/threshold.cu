#include <cstdio>

__global__ void threshold(float *values, int size) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < size) values[i] = values[i] > 31;
}

int main() {
  float *values = nullptr;
  if (cudaMallocManaged(&values, 64 * sizeof(float)) != cudaSuccess) return 1;
  for (int i = 0; i < 64; ++i) values[i] = i;
  threshold<<<1, 64>>>(values, 64);
  cudaDeviceSynchronize();
  std::printf("%g\n", values[63]);
}
