#include <cuda_runtime_api.h>
#include <stdio.h>

int main(void) {
  int count = 0;
  cudaError_t error = cudaGetDeviceCount(&count);
  printf("built with CUDA %s: %s\n", TOOLKIT, cudaGetErrorString(error));
  for (int device = 0; device < count; ++device) {
    struct cudaDeviceProp properties;
    cudaGetDeviceProperties(&properties, device);
    printf("%d: %s, sm_%d%d\n", device, properties.name, properties.major, properties.minor);
  }
  return error != cudaSuccess;
}
