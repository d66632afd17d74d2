#include "physics.h"

__device__ float pull(const Body &on, const Body &from);

__global__ void sum_pulls(Body *bodies) {
  float sum = 0;
  for (unsigned other = 0; other < blockDim.x; ++other) {
    if (other != threadIdx.x) sum += pull(bodies[threadIdx.x], bodies[other]);
  }
  bodies[threadIdx.x].acceleration = sum;
}

bool accelerate(Body *bodies, int count) {
  Body *device = nullptr;
  cudaMalloc(&device, count * sizeof *bodies);
  cudaMemcpy(device, bodies, count * sizeof *bodies, cudaMemcpyHostToDevice);
  sum_pulls<<<1, count>>>(device);
  cudaMemcpy(bodies, device, count * sizeof *bodies, cudaMemcpyDeviceToHost);
  cudaFree(device);
  return cudaGetLastError() == cudaSuccess;
}
