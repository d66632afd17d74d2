#pragma once

// A matrix in compressed rows. All pointers are into managed memory.
struct Matrix {
  int rows;
  int *row_starts, *columns;
  float *values;
};

void *allocate_managed(unsigned long bytes);
void residual(Matrix a, const float *x, const float *b, float *r);
void relax(int rows, float diagonal, const float *r, float *x);
