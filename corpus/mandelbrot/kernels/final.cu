#include "escape.cuh"

int final_steps(double re, double im) { return escape_on_gpu(re, im); }
