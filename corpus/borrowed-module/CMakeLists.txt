# FindCUDA is loaded by a package, as OpenCV does when it was built with CUDA.
cmake_minimum_required(VERSION 3.10)
project(borrowed_module CXX)

find_package(OpenCV CONFIG REQUIRED PATHS ${CMAKE_SOURCE_DIR}/vision NO_DEFAULT_PATH)
list(APPEND CUDA_NVCC_FLAGS -arch=sm_75)
cuda_add_executable(threshold threshold.cu)
