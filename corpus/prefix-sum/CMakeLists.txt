# CUDA is optional: without it, or with the option off, the CPU does the work.
cmake_minimum_required(VERSION 3.7)
project(prefix_sum CXX)

option(SCAN_USE_CUDA "Scan on the GPU if CUDA is installed" ON)

if(SCAN_USE_CUDA)
    find_package(CUDA)
    if(NOT CUDA_FOUND)
        message(WARNING "CUDA was not found, so the CPU will scan")
    endif()
endif()

if(SCAN_USE_CUDA AND CUDA_FOUND)
    list(APPEND CUDA_NVCC_FLAGS -arch=sm_86)
    cuda_add_library(scan scan_gpu.cu)
else()
    add_library(scan scan_cpu.cpp)
endif()

add_executable(scan_test scan_test.cpp)
target_link_libraries(scan_test PRIVATE scan)

enable_testing()
add_test(NAME triangular_numbers COMMAND scan_test)
