# Flags as a list, with real and virtual architectures; a static library and its test.
cmake_minimum_required(VERSION 3.10)
project(heat_diffusion VERSION 1.2.0 LANGUAGES CXX)

find_package(CUDA 11.8 REQUIRED)

list(APPEND CUDA_NVCC_FLAGS
    -gencode arch=compute_80,code=sm_80
    -gencode arch=compute_90,code=sm_90
    -gencode arch=compute_90,code=compute_90
    --use_fast_math # the stencil tolerates it
    -lineinfo)

cuda_add_library(heat STATIC src/stencil.cu)
target_include_directories(heat PUBLIC include)

add_executable(heat_test test/heat_test.cpp)
target_link_libraries(heat_test heat)

enable_testing()
add_test(NAME spike_spreads COMMAND heat_test)
