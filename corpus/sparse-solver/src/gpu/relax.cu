#include "sparse.h"

__global__ void correct(int rows, float diagonal, const float *r, float *x) {
  int row = blockIdx.x * BLOCK + threadIdx.x;
  if (row < rows) x[row] += r[row] / diagonal;
}

void relax(int rows, float diagonal, const float *r, float *x) {
  correct<<<(rows + BLOCK - 1) / BLOCK, BLOCK>>>(rows, diagonal, r, x);
  cudaDeviceSynchronize();
}
