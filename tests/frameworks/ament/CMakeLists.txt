cmake_minimum_required(VERSION 3.8)
project(scale_node)

find_package(ament_cmake_auto REQUIRED)
ament_auto_find_build_dependencies()
find_package(CUDA REQUIRED)

set(CUDA_NVCC_FLAGS -arch=sm_75 --use_fast_math)
cuda_add_library(scale SHARED scale.cu)
ament_auto_add_executable(scale_node main.cpp)
target_link_libraries(scale_node scale)

install(TARGETS scale LIBRARY DESTINATION lib)
ament_export_libraries(scale)
ament_export_dependencies(CUDA)
ament_auto_package()
