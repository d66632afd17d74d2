# CUDA is found in a subdirectory, below a C++ standard and options that nvcc never saw.
cmake_minimum_required(VERSION 3.13)
project(sparse_solver LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 11)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
add_compile_options(-Wall -Werror=return-type)
include_directories(include)

add_subdirectory(src/gpu)

add_executable(solve src/solve.cpp)
target_link_libraries(solve PRIVATE sparse_product sparse_relax)

enable_testing()
add_test(NAME jacobi_converges COMMAND solve)
