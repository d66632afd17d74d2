#include "sparse.h"

template <bool Subtract>
__global__ void multiply(Matrix a, const float *x, const float *b, float *r) {
  int row = blockIdx.x * BLOCK + threadIdx.x;
  if (row >= a.rows) return;
  float sum = 0;
  for (int k = a.row_starts[row]; k < a.row_starts[row + 1]; ++k) sum += a.values[k] * x[a.columns[k]];
  if constexpr (Subtract) sum = b[row] - sum;
  r[row] = sum;
}
static_assert(__cplusplus >= 201703L, "the kernels use nvcc's own default dialect");

void *allocate_managed(unsigned long bytes) {
  void *memory;
  return cudaMallocManaged(&memory, bytes) == cudaSuccess ? memory : nullptr;
}

void residual(Matrix a, const float *x, const float *b, float *r) {
  multiply<true><<<(a.rows + BLOCK - 1) / BLOCK, BLOCK>>>(a, x, b, r);
  cudaDeviceSynchronize();
}
