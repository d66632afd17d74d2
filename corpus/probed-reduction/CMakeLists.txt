# A try_compile project gets this one's flags, and both are migrated.
cmake_minimum_required(VERSION 3.10)
project(probed_reduction CXX)

find_package(CUDA REQUIRED)
list(APPEND CUDA_NVCC_FLAGS -arch=sm_80)

try_compile(HAS_WARP_REDUCE ${CMAKE_BINARY_DIR}/probe ${CMAKE_SOURCE_DIR}/probe probe
  CMAKE_FLAGS "-DCUDA_NVCC_FLAGS=${CUDA_NVCC_FLAGS}")
if(HAS_WARP_REDUCE)
  add_definitions(-DHAS_WARP_REDUCE)
endif()

cuda_add_executable(reduce reduce.cu)
