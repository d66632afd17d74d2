cmake_minimum_required(VERSION 3.10)
project(flags CXX)
set(CMAKE_CXX_STANDARD 14)
set(CMAKE_CXX_FLAGS "${CMAKE_CXX_FLAGS} -fopenmp -funsigned-char -DREAL=double")
find_package(CUDA REQUIRED)

set(CUDA_NVCC_FLAGS --use_fast_math --default-stream per-thread -maxrregcount=40 -Xptxas -dlcm=cg)
list(APPEND CUDA_NVCC_FLAGS -gencode arch=compute_80,code=sm_80)
set(CUDA_NVCC_FLAGS_DEBUG -G)
add_compile_options(-ffast-math -DHOST_ONLY)
include_directories(include fallback)

cuda_add_executable(app main.cpp scale.cu OPTIONS -lineinfo -DWIDTH=32)
target_link_libraries(app ${CUDA_curand_LIBRARY})

list(APPEND CUDA_NVCC_FLAGS --fmad=false)
