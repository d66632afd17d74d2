#include <ATen/core/Tensor.h>
#include <torch/library.h>

void scale(float *values, int count, float factor);

static void scale_(at::Tensor values, double factor) {
    scale(values.data_ptr<float>(), values.numel(), factor);
}

TORCH_LIBRARY(scale_op, library) { library.def("scale_", scale_); }
