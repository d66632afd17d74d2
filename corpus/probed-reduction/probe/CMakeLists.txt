cmake_minimum_required(VERSION 3.10)
project(probe CXX)
find_package(CUDA REQUIRED)
cuda_add_library(probe STATIC probe.cu)
