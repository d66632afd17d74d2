#include <cmath>
#include <cstdio>

#include "heat.h"

int main() {
  float rod[] = {0, 0, 0, 16, 0, 0, 0};
  const float expected[] = {0, 1, 4, 6, 4, 1, 0};
  if (const char *error = diffuse(rod, 7, 0.25f, 2)) {
    std::puts(error);
    return 1;
  }
  for (int i = 0; i < 7; ++i) {
    if (std::fabs(rod[i] - expected[i]) > 1e-4f) {
      std::printf("cell %d is %g, not %g\n", i, rod[i], expected[i]);
      return 1;
    }
  }
}
