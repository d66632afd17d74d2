#include <cstdio>

#include "physics.h"

int main() {
  Body bodies[] = {{0, 4, 0}, {2, 8, 0}};
  bool ran = accelerate(bodies, 2);
  std::printf("accelerations: %g and %g\n", bodies[0].acceleration, bodies[1].acceleration);
  return !(ran && bodies[0].acceleration == 4 && bodies[1].acceleration == -2);
}
