#include "filters.h"

__global__ void invert_pixels(uchar4 *pixels, int count) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  uchar4 pixel = pixels[i];
  pixels[i] = make_uchar4(255 - pixel.x, 255 - pixel.y, 255 - pixel.z, pixel.w);
}

void invert(uchar4 *pixels, int count) { invert_pixels<<<(count + 63) / 64, 64>>>(pixels, count); }
