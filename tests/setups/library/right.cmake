cmake_minimum_required(VERSION 3.18)
project(app)

set(CMAKE_CUDA_HOST_COMPILER ${CMAKE_CXX_COMPILER})
set(CMAKE_CUDA_ARCHITECTURES 80-real)
enable_language(CUDA)
string(APPEND CMAKE_CUDA_FLAGS " --use_fast_math")
add_library(kernels STATIC scale.cu)
