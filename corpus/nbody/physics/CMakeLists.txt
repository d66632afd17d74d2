set(physics_sources
  accelerate.cu
  gravity.cu
  physics.h)

cuda_add_library(physics ${physics_sources})
target_include_directories(physics INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
