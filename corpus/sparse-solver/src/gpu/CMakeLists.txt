find_package(CUDA REQUIRED)
include(${PROJECT_SOURCE_DIR}/cmake/NvccFlags.cmake)

set(CUDA_LINK_LIBRARIES_KEYWORD PUBLIC)

# The residual decides when to stop, so it is computed exactly.
cuda_add_library(sparse_product STATIC product.cu)

list(APPEND CUDA_NVCC_FLAGS --prec-div=false)
cuda_add_library(sparse_relax STATIC relax.cu)
target_link_libraries(sparse_relax PRIVATE sparse_product)
