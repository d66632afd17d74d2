cmake_minimum_required(VERSION 3.18)
project(optional CXX)
set(CMAKE_CXX_FLAGS "${CMAKE_CXX_FLAGS} -fopenmp -fvisibility=hidden")
find_package(CUDAToolkit QUIET)
set(CUDA_VERSION ${CUDAToolkit_VERSION_MAJOR}.${CUDAToolkit_VERSION_MINOR})
configure_file(config.h.in config.h)
include_directories(${PROJECT_BINARY_DIR})

if(CUDAToolkit_FOUND)
  set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
  enable_language(CUDA)
  string(APPEND CMAKE_CUDA_FLAGS " -Xcompiler=-fopenmp -Xcompiler=-fvisibility=hidden")
  add_library(engine SHARED engine.cu)
  set_target_properties(engine PROPERTIES
    CUDA_STANDARD 17
    CUDA_RUNTIME_LIBRARY Shared
    LINKER_LANGUAGE CXX)
  target_link_libraries(engine CUDA::cudart)
else()
  add_library(engine SHARED engine.cpp)
endif()
set_target_properties(engine PROPERTIES SOVERSION 2)
add_executable(app main.cpp)
target_link_libraries(app engine)
