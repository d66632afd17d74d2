#pragma once

struct Body {
  float position, mass, acceleration;
};

// Fills in the accelerations of up to 1024 bodies on a line. Returns whether the GPU did so.
bool accelerate(Body *bodies, int count);
