# A toolkit library, version tests, and OPTIONS for each build type.
cmake_minimum_required(VERSION 3.12)
project(monte_carlo CXX)

find_package(CUDA REQUIRED)
message(STATUS "Building with CUDA ${CUDA_VERSION_STRING}")

if(CUDA_VERSION VERSION_LESS 11.0)
  message(FATAL_ERROR "CUDA 11.0 or later is needed")
endif()
if(CUDA_VERSION_MAJOR GREATER_EQUAL 12)
  add_definitions(-DSAMPLES=2000000)
else()
  add_definitions(-DSAMPLES=500000)
endif()

cuda_add_executable(estimate_pi estimate_pi.cu
  OPTIONS -arch=sm_80
  DEBUG -G
  RELEASE --fmad=false)
target_link_libraries(estimate_pi ${CUDA_curand_LIBRARY})

enable_testing()
add_test(NAME close_to_pi COMMAND estimate_pi)
