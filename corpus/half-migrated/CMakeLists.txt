# One program has moved to the CUDA language. Neither may get the flags of the other.
cmake_minimum_required(VERSION 3.18)
project(half_migrated CXX CUDA)

string(APPEND CMAKE_CUDA_FLAGS " --use_fast_math")
set(CMAKE_CUDA_ARCHITECTURES 75)
add_compile_options(-DPHASE=0.5f)
add_executable(quick_wave quick_wave.cu)

find_package(CUDA REQUIRED)
list(APPEND CUDA_NVCC_FLAGS -arch=sm_80 -DPHASE=0.25f)
cuda_add_executable(exact_wave wave.cu)
