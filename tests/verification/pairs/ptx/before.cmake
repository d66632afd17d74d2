cmake_minimum_required(VERSION 3.18)
project(shaders CXX)
find_package(CUDA REQUIRED)

cuda_compile_ptx(shader shade.cu OPTIONS -arch=compute_80 --use_fast_math)
add_custom_target(shaders ALL
  COMMAND ${CMAKE_COMMAND} -E copy ${shader} ${PROJECT_BINARY_DIR}/shade.ptx
  DEPENDS ${shader})
