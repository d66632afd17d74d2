#include <cstdio>

__device__ float entry(int index);

__global__ void look_up(float *values, int size) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < size) values[i] = entry(i);
}

int main() {
  float *values = nullptr;
  if (cudaMallocManaged(&values, 64 * sizeof(float)) != cudaSuccess) return 1;
  for (int i = 0; i < 64; ++i) values[i] = i;
  look_up<<<1, 64>>>(values, 64);
  cudaDeviceSynchronize();
  std::printf("%g\n", values[63]);
}
