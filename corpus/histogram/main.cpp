#include <cstdio>

#include "count.h"

int main() {
  unsigned char bytes[5000];
  for (int i = 0; i < 5000; ++i) bytes[i] = i * i % 251;

  Histogram cpu = count_on_cpu(bytes, 5000), gpu = count_on_gpu(bytes, 5000);
  int wrong = 0;
  for (int bin = 0; bin < BINS; ++bin) {
    std::printf("%3d: %u %u\n", bin, cpu.bins[bin], gpu.bins[bin]);
    wrong += cpu.bins[bin] != gpu.bins[bin];
  }
  return wrong != 0;
}
