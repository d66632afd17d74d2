cmake_minimum_required(VERSION 3.18)
project(shaders CXX CUDA)

add_library(shade OBJECT shade.cu)
set_target_properties(shade PROPERTIES CUDA_PTX_COMPILATION ON CUDA_ARCHITECTURES 80-virtual CUDA_STANDARD ${CMAKE_CUDA_STANDARD_DEFAULT})
target_compile_options(shade PRIVATE --use_fast_math -UNDEBUG)
add_custom_target(shaders ALL
  COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_OBJECTS:shade> ${PROJECT_BINARY_DIR}/shade.ptx
  DEPENDS shade)
