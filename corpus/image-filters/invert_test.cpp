#include <cuda_runtime.h>

#include <cstdio>

#include "filters.h"

int main() {
  uchar4 *pixel;
  if (cudaError_t error = cudaMallocManaged(&pixel, sizeof *pixel)) {
    std::puts(cudaGetErrorString(error));
    return 1;
  }
  *pixel = make_uchar4(0, 55, 255, 9);
  invert(pixel, 1);
  cudaDeviceSynchronize();
  return !(pixel->x == 255 && pixel->y == 200 && pixel->z == 0 && pixel->w == 9);
}
