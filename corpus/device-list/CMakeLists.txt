# Host code alone, in C: the toolkit's headers and runtime, and no kernel.
cmake_minimum_required(VERSION 3.10)
project(device_list C)

find_package(CUDA REQUIRED)
include_directories(SYSTEM ${CUDA_INCLUDE_DIRS})

add_executable(device_list device_list.c)
target_compile_definitions(device_list PRIVATE TOOLKIT="${CUDA_VERSION}")
target_link_libraries(device_list ${CUDA_CUDART_LIBRARY})

install(TARGETS device_list DESTINATION bin)
