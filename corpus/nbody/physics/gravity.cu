#include "physics.h"

__constant__ float gravitational_constant = 2;

__device__ float pull(const Body &on, const Body &from) {
  float distance = from.position - on.position;
  return gravitational_constant * from.mass / (distance * fabsf(distance));
}
