cmake_minimum_required(VERSION 3.18)
# With C enabled, FindCUDA would hand nvcc the C compiler, and CUDA 11.8 rejects GCC 12.
project(app CXX)

find_package(CUDA REQUIRED)
list(APPEND CUDA_NVCC_FLAGS -gencode arch=compute_80,code=sm_80 --use_fast_math)
cuda_add_library(kernels STATIC scale.cu)

add_executable(app main.cpp)
target_link_libraries(app kernels)
