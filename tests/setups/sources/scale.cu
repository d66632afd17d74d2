// From CUDA 13 on, this header reaches into the toolkit's second include folder, cccl.
#include <cuda_fp16.h>

// --use_fast_math changes the machine code of the division.
__global__ void divide(__half *values, float divisor) {
  values[threadIdx.x] = __float2half(__half2float(values[threadIdx.x]) / divisor);
}

int scale(float divisor) {
  __half *values = nullptr;
  if (cudaMalloc(&values, 32 * sizeof(__half)) != cudaSuccess) return 1;
  divide<<<1, 32>>>(values, divisor);
  return cudaFree(values) != cudaSuccess;
}
