__device__ float entry(int index) { return 1.0f / (index + 1); }
