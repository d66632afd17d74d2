cmake_minimum_required(VERSION 3.18)
project(app)

find_package(CUDA REQUIRED)
list(APPEND CUDA_NVCC_FLAGS -gencode arch=compute_80,code=sm_80 --use_fast_math)
cuda_add_library(kernels STATIC scale.cu)
