// Snaps each grey value to the nearest of four shades.
__global__ void snap(unsigned char *greys) { greys[threadIdx.x] = (greys[threadIdx.x] + 42) / 85 * 85; }

extern "C" void quantize(unsigned char *device_greys, int count) { snap<<<1, count>>>(device_greys); }
