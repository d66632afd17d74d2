# The smallest FindCUDA project: one program, one kernel, no flags.
cmake_minimum_required(VERSION 3.10)
project(saxpy CXX)

find_package(CUDA REQUIRED)

cuda_add_executable(saxpy saxpy.cu)

enable_testing()
add_test(NAME saxpy COMMAND saxpy)
