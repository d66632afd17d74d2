# A device link made by hand, with FindCUDA's helpers.
cmake_minimum_required(VERSION 3.10)
project(lookup_table CXX)

find_package(CUDA REQUIRED)
set(CUDA_SEPARABLE_COMPILATION ON)
set(CUDA_NVCC_FLAGS -gencode arch=compute_80,code=sm_80)

cuda_wrap_srcs(lookup OBJ kernels lookup.cu table.cu)
cuda_compute_separable_compilation_object_file_name(linked lookup "${lookup_SEPARABLE_COMPILATION_OBJECTS}")
add_executable(lookup ${kernels} ${linked})
set_target_properties(lookup PROPERTIES LINKER_LANGUAGE CXX)
cuda_link_separable_compilation_objects("${linked}" lookup "" "${lookup_SEPARABLE_COMPILATION_OBJECTS}")
target_link_libraries(lookup ${CUDA_LIBRARIES})
