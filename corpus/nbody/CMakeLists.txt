# Separable compilation in a static library that plain C++ links from another folder.
cmake_minimum_required(VERSION 3.10)
project(nbody CXX)

find_package(CUDA REQUIRED)
set(CUDA_SEPARABLE_COMPILATION ON)
set(CUDA_NVCC_FLAGS -gencode=arch=compute_90,code=sm_90)

add_subdirectory(physics)

enable_testing()
add_subdirectory(tests)
