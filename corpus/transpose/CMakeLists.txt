# Already modern. Its own names merely look like FindCUDA's.
cmake_minimum_required(VERSION 3.18)
project(transpose LANGUAGES CXX CUDA)

set(CUDA_ARCH 80 CACHE STRING "The GPU to build for")
set(CUDA_INCLUDE_DIRS ${PROJECT_SOURCE_DIR})

macro(cuda_add_benchmark name)
  add_executable(${name} ${name}.cu)
  target_include_directories(${name} PRIVATE ${CUDA_INCLUDE_DIRS})
  set_target_properties(${name} PROPERTIES CUDA_ARCHITECTURES ${CUDA_ARCH})
  add_test(NAME ${name} COMMAND ${name})
endmacro()

enable_testing()
cuda_add_benchmark(transpose) # was cuda_add_executable(transpose transpose.cu)
