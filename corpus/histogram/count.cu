#include <cassert>

#include "count.h"

__global__ void count(const unsigned char *bytes, int size, Histogram *result) {
  assert(size > 0);
  for (int i = threadIdx.x; i < size; i += blockDim.x) {
    atomicAdd(&result->bins[bytes[i] * BINS / 256], 1);
  }
}

Histogram count_on_cpu(const unsigned char *bytes, int size) {
  Histogram result{};
#pragma omp parallel for
  for (int i = 0; i < size; ++i) {
#pragma omp atomic
    ++result.bins[bytes[i] * BINS / 256];
  }
  return result;
}

Histogram count_on_gpu(const unsigned char *bytes, int size) {
  Histogram result{}, *device_result = nullptr;
  unsigned char *device_bytes = nullptr;
  cudaMalloc(&device_bytes, size);
  cudaMalloc(&device_result, sizeof result);
  cudaMemcpy(device_bytes, bytes, size, cudaMemcpyHostToDevice);
  cudaMemset(device_result, 0, sizeof result);
  count<<<1, 256>>>(device_bytes, size, device_result);
  cudaMemcpy(&result, device_result, sizeof result, cudaMemcpyDeviceToHost);
  cudaFree(device_bytes);
  cudaFree(device_result);
  return result;
}
