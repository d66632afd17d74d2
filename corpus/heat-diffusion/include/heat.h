#pragma once

// Advances the temperatures of a rod with insulated ends. Returns an error, or null.
const char *diffuse(float *rod, int cells, float rate, int steps);
