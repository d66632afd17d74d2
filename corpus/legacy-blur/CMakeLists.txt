# Written for GPUs and libraries that today's toolkits have dropped.
cmake_minimum_required(VERSION 3.5)
project(legacy_blur)

find_package(CUDA REQUIRED)
set(CUDA_NVCC_FLAGS "${CUDA_NVCC_FLAGS} -gencode arch=compute_30,code=sm_30 --use_fast_math")
set(CUDA_NVCC_FLAGS "${CUDA_NVCC_FLAGS} -gencode arch=compute_35,code=sm_35 -Xopencc -O2")

cuda_add_executable(blur blur.cu)
target_link_libraries(blur ${CUDA_cublas_device_LIBRARY})
