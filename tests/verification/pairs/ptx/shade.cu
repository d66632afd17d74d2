#include <cassert>

extern "C" __global__ void shade(float *x) {
    assert(x[1] != 0);
    x[0] = sinf(x[0]) / x[1];
}
