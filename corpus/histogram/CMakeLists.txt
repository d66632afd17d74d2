# Flags as one string, and host flags that the kernel depends on.
cmake_minimum_required(VERSION 3.9)
project(histogram)

set(CMAKE_CXX_FLAGS "${CMAKE_CXX_FLAGS} -Wall -fopenmp -DBINS=16")
set(CMAKE_CXX_FLAGS_RELEASE "-O2")

find_package(CUDA REQUIRED)
set(CUDA_NVCC_FLAGS "${CUDA_NVCC_FLAGS} -arch=sm_75 -std=c++17")
set(CUDA_NVCC_FLAGS "${CUDA_NVCC_FLAGS} --default-stream per-thread")

cuda_add_executable(histogram main.cpp count.cu)

enable_testing()
add_test(NAME gpu_matches_cpu COMMAND histogram)
