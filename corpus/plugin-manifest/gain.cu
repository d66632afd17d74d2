__global__ void amplify(float *samples, float gain) { samples[threadIdx.x] *= gain; }

void apply_gain(float *device_samples, int count, float gain) { amplify<<<1, count>>>(device_samples, gain); }
