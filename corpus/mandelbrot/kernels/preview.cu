#include "escape.cuh"

int preview_steps(float re, float im) { return escape_on_gpu(re, im); }
