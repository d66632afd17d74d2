# A kernel compiled to PTX and embedded as text, for a renderer that loads it at run time.
cmake_minimum_required(VERSION 3.10)
project(ray_shader CXX)

find_package(CUDA REQUIRED)

cuda_compile_ptx(SHADER_PTX sphere.cu OPTIONS -arch=compute_80 --use_fast_math)

set(SHADER_SOURCE ${CMAKE_CURRENT_BINARY_DIR}/sphere_ptx.cpp)
add_custom_command(
  OUTPUT ${SHADER_SOURCE}
  COMMAND ${CMAKE_COMMAND} -DINPUT=${SHADER_PTX} -DOUTPUT=${SHADER_SOURCE}
          -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
  DEPENDS ${SHADER_PTX} embed.cmake
  VERBATIM)

add_executable(shader_check check.cpp ${SHADER_SOURCE})

enable_testing()
add_test(NAME shader_is_embedded COMMAND shader_check)
