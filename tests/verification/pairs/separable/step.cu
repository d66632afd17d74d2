#include <cassert>

static __device__ int calls;

__device__ __noinline__ float twice(float x) { return 2 * x; }

static __global__ void step(float *x) {
    assert(x != nullptr);
    x[calls++] = twice(x[1]);
}

void launch() { step<<<1, 1>>>(nullptr); }
