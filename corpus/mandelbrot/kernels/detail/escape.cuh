#pragma once

template <typename Real>
__global__ void escape_time(Real re, Real im, int *steps) {
  Real x = 0, y = 0;
  for (*steps = 0; *steps < LIMIT && sqrt(x * x + y * y) <= 2; ++*steps) {
    Real next_x = x * x - y * y + re;
    y = 2 * x * y + im;
    x = next_x;
  }
}

// Returns -1 if the GPU did not answer.
template <typename Real>
int escape_on_gpu(Real re, Real im) {
  int *device = nullptr, steps = -1;
  cudaMalloc(&device, sizeof steps);
  escape_time<<<1, 1>>>(re, im, device);
  cudaMemcpy(&steps, device, sizeof steps, cudaMemcpyDeviceToHost);
  cudaFree(device);
  return cudaGetLastError() == cudaSuccess ? steps : -1;
}
