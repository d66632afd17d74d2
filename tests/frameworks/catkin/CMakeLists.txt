cmake_minimum_required(VERSION 3.0.2)
project(scale_node)

find_package(catkin REQUIRED)
find_package(CUDA REQUIRED)
catkin_package(LIBRARIES scale DEPENDS CUDA)

add_compile_options(-Wall)
set(CUDA_NVCC_FLAGS -arch=sm_75 --use_fast_math)
cuda_add_library(scale SHARED scale.cu)
add_executable(scale_node main.cpp)
target_link_libraries(scale_node scale ${catkin_LIBRARIES})

install(TARGETS scale LIBRARY DESTINATION ${CATKIN_PACKAGE_LIB_DESTINATION})
