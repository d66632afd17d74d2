cmake_minimum_required(VERSION 3.18)
project(separable CXX CUDA)
set(CMAKE_CXX_FLAGS "${CMAKE_CXX_FLAGS} -fsanitize=undefined")
set(CMAKE_CUDA_FLAGS_RELEASE "")
set(CMAKE_CUDA_FLAGS_DEBUG "")
set(CMAKE_CUDA_FLAGS_RELWITHDEBINFO "")
set(CMAKE_CUDA_FLAGS_MINSIZEREL "")
set(CMAKE_CUDA_STANDARD ${CMAKE_CUDA_STANDARD_DEFAULT})

add_library(steps STATIC step.cu)
set_target_properties(steps PROPERTIES
  CUDA_ARCHITECTURES 80
  CUDA_SEPARABLE_COMPILATION ON
  CUDA_RESOLVE_DEVICE_SYMBOLS ON)
add_executable(app main.cpp)
target_link_libraries(app steps)
