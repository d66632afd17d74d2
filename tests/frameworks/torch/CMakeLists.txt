cmake_minimum_required(VERSION 3.18)
project(scale_op CXX)

set(CMAKE_CXX_STANDARD 17)
set(TORCH_CUDA_ARCH_LIST "7.5;8.0+PTX" CACHE STRING "The GPUs to build for")
find_package(Torch REQUIRED)
set(CMAKE_CXX_FLAGS "${CMAKE_CXX_FLAGS} ${TORCH_CXX_FLAGS}")
list(APPEND CUDA_NVCC_FLAGS --use_fast_math -std=c++17)

cuda_add_library(scale_op SHARED op.cpp scale.cu)
target_link_libraries(scale_op ${TORCH_LIBRARIES})
