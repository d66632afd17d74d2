__global__ void scale_kernel(float *values, float factor) { values[threadIdx.x] /= factor; }

void scale(float *values, int count, float factor) { scale_kernel<<<1, count>>>(values, factor); }
