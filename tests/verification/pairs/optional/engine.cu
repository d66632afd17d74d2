#include "config.h"

#ifdef engine_EXPORTS
const char *built_with() { return BUILT_WITH; }
#endif

__global__ void fill(int *x) { x[threadIdx.x] = 1; }

__attribute__((visibility("default"))) void launch() { fill<<<1, 1>>>(nullptr); }
