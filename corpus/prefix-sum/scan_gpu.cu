#include "scan.h"

__global__ void scan_warp(int *values) {
  int sum = values[threadIdx.x];
  for (unsigned distance = 1; distance < scan_size; distance *= 2) {
    int earlier = __shfl_up_sync(~0u, sum, distance);
    if (threadIdx.x >= distance) sum += earlier;
  }
  values[threadIdx.x] = sum;
}

void scan(int (&values)[scan_size]) {
  int *device = nullptr;
  cudaMalloc(&device, sizeof values);
  cudaMemcpy(device, values, sizeof values, cudaMemcpyHostToDevice);
  scan_warp<<<1, scan_size>>>(device);
  cudaMemcpy(values, device, sizeof values, cudaMemcpyDeviceToHost);
  cudaFree(device);
}
