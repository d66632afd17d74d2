#include <cuda_runtime.h>

#include <cstring>

extern "C" void quantize(unsigned char *device_greys, int count);

int main() {
  unsigned char greys[] = {10, 80, 160, 250}, *device = NULL;
  const unsigned char expected[] = {0, 85, 170, 255};
  cudaMalloc(&device, sizeof greys);
  cudaMemcpy(device, greys, sizeof greys, cudaMemcpyHostToDevice);
  quantize(device, sizeof greys);
  cudaMemcpy(greys, device, sizeof greys, cudaMemcpyDeviceToHost);
  return std::memcmp(greys, expected, sizeof greys) != 0;
}
