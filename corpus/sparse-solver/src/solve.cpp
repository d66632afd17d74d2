#include <cmath>
#include <cstdio>

#include "sparse.h"

struct System {
  int row_starts[3], columns[4];
  float values[4], b[2], x[2], r[2];
};

int main() {
  System *s = static_cast<System *>(allocate_managed(sizeof(System)));
  if (!s) return 1;
  *s = System{{0, 2, 4}, {0, 1, 0, 1}, {4, 1, 1, 4}, {6, 9}, {0, 0}, {0, 0}};
  for (int round = 0; round < 20; ++round) {
    residual(Matrix{2, s->row_starts, s->columns, s->values}, s->x, s->b, s->r);
    relax(2, 4, s->r, s->x);
  }
  std::printf("x = (%g, %g)\n", s->x[0], s->x[1]);
  return std::fabs(s->x[0] - 1) + std::fabs(s->x[1] - 2) > 1e-4f;
}
