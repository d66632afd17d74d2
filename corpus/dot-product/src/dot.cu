#include <cassert>

__global__ void accumulate(const REAL *a, const REAL *b, REAL *result) {
  assert(blockDim.x == 32);
  REAL sum = a[threadIdx.x] * b[threadIdx.x];
  for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_down_sync(~0u, sum, distance);
  if (threadIdx.x == 0) *result = sum;
}

REAL dot(const REAL (&a)[32], const REAL (&b)[32]) {
  REAL *device = nullptr, result = 0;
  cudaMalloc(&device, sizeof a + sizeof b + sizeof result);
  cudaMemcpy(device, a, sizeof a, cudaMemcpyHostToDevice);
  cudaMemcpy(device + 32, b, sizeof b, cudaMemcpyHostToDevice);
  accumulate<<<1, 32>>>(device, device + 32, device + 64);
  cudaMemcpy(&result, device + 64, sizeof result, cudaMemcpyDeviceToHost);
  cudaFree(device);
  return result;
}
