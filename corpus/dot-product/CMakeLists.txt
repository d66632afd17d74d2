# Policies older than CMake 3.1, globbed sources, and host flags kept away from nvcc.
cmake_minimum_required(VERSION 2.8.12)
project(DotProduct)

set(PRECISION single)
set(single float)
# Under the old policy CMP0054 the quoted word names a variable, so this test is true.
if("${PRECISION}" STREQUAL "float")
  add_definitions(-DREAL=float)
else()
  add_definitions(-DREAL=double)
endif()

set(CMAKE_CXX_FLAGS "${CMAKE_CXX_FLAGS} -std=c++11 -pedantic")

find_package(CUDA QUIET REQUIRED)
set(CUDA_PROPAGATE_HOST_FLAGS OFF)
set(CUDA_NVCC_FLAGS -O2 -Xcompiler -Wall -Xcompiler -Wextra -gencode arch=compute_75,code=compute_75)
set(CUDA_NVCC_FLAGS_DEBUG -g -G)

file(GLOB SOURCES src/*.cpp src/*.cu)
cuda_add_executable(dot ${SOURCES})

enable_testing()
add_test(sum_of_squares dot)
