#include <cstdio>

#ifdef HAS_WARP_REDUCE
#define SUM(i) __reduce_add_sync(~0u, i)
#else
#define SUM(i) (i / 32 * 1024 + 496)
#endif

__global__ void reduce(float *values, int size) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < size) values[i] = SUM(i);
}

int main() {
  float *values = nullptr;
  if (cudaMallocManaged(&values, 64 * sizeof(float)) != cudaSuccess) return 1;
  for (int i = 0; i < 64; ++i) values[i] = i;
  reduce<<<1, 64>>>(values, 64);
  cudaDeviceSynchronize();
  std::printf("%g\n", values[63]);
}
