#include "heat.h"

__global__ void step(const float *now, float *next, int cells, float rate) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= cells) return;
  float left = now[max(i - 1, 0)], right = now[min(i + 1, cells - 1)];
  next[i] = now[i] + (left - 2 * now[i] + right) / (1 / rate);
}

const char *diffuse(float *rod, int cells, float rate, int steps) {
  size_t bytes = cells * sizeof *rod;
  float *buffers = nullptr;
  cudaMalloc(&buffers, 2 * bytes);
  cudaMemcpy(buffers, rod, bytes, cudaMemcpyHostToDevice);
  for (int n = 0; n < steps; ++n) {
    step<<<(cells + 127) / 128, 128>>>(buffers + n % 2 * cells, buffers + (n + 1) % 2 * cells, cells, rate);
  }
  cudaMemcpy(rod, buffers + steps % 2 * cells, bytes, cudaMemcpyDeviceToHost);
  cudaFree(buffers);
  cudaError_t error = cudaGetLastError();
  return error ? cudaGetErrorString(error) : nullptr;
}
