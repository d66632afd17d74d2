#include <curand.h>

#include <cstdio>

__global__ void count_hits(const float2 *points, unsigned *hits) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < SAMPLES && points[i].x * points[i].x + points[i].y * points[i].y <= 1) atomicAdd(hits, 1);
}

int main() {
  float2 *points;
  unsigned *hits;
  if (cudaMalloc(&points, SAMPLES * sizeof *points) || cudaMallocManaged(&hits, sizeof *hits)) {
    std::puts(cudaGetErrorString(cudaGetLastError()));
    return 1;
  }
  *hits = 0;

  curandGenerator_t generator;
  curandCreateGenerator(&generator, CURAND_RNG_PSEUDO_PHILOX4_32_10);
  curandGenerateUniform(generator, &points->x, 2 * SAMPLES);
  count_hits<<<(SAMPLES + 255) / 256, 256>>>(points, hits);
  cudaDeviceSynchronize();
  curandDestroyGenerator(generator);

  double pi = 4.0 * *hits / SAMPLES;
  std::printf("pi is about %f\n", pi);
  return pi < 3.13 || pi > 3.15;
}
