#pragma once

#ifndef BINS
#define BINS 256
#endif

struct Histogram {
  unsigned bins[BINS];
};

Histogram count_on_cpu(const unsigned char *bytes, int size);
Histogram count_on_gpu(const unsigned char *bytes, int size);
