# Object lists: two kernels with different options go into one ordinary program.
cmake_minimum_required(VERSION 3.10)
project(mandelbrot CXX)

find_package(CUDA REQUIRED)
set(CUDA_NVCC_FLAGS -arch=sm_80)
cuda_include_directories(${CMAKE_CURRENT_SOURCE_DIR}/kernels/detail)

cuda_compile(PREVIEW_OBJECTS kernels/preview.cu OPTIONS --use_fast_math -DLIMIT=64)
cuda_compile(FINAL_OBJECTS kernels/final.cu OPTIONS --fmad=false -DLIMIT=1024)

add_executable(mandelbrot main.cpp ${PREVIEW_OBJECTS} ${FINAL_OBJECTS})
target_link_libraries(mandelbrot PRIVATE ${CUDA_LIBRARIES})

enable_testing()
add_test(NAME known_points COMMAND mandelbrot)
