#include <factor.h>

#ifndef REAL
#define REAL float
#endif

namespace {
__constant__ int factor = FACTOR;

__global__ void scale(REAL *x, float *y) {
    x[threadIdx.x] *= factor;
    y[threadIdx.x] = y[0] / y[1] + y[2] * y[3];
}
}

#ifdef NVCC
void launch() { scale<<<1, 1>>>(nullptr, nullptr); }
#else
void launch() {}
#endif
