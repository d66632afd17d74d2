# The builder picks GPUs in FindCUDA's own words.
cmake_minimum_required(VERSION 3.12)
project(gpu_families CXX)

find_package(CUDA REQUIRED)
set(GPUS "Turing 8.6+PTX" CACHE STRING "Names or numbers of GPUs, Common, or Auto")
cuda_select_nvcc_arch_flags(gpu_flags ${GPUS})
message(STATUS "Building for ${gpu_flags_readable}")
list(APPEND CUDA_NVCC_FLAGS ${gpu_flags} -lineinfo)

cuda_add_executable(square square.cu)
