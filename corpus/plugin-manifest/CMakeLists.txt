# Refused: which command makes the plug-in is known only at configure time.
cmake_minimum_required(VERSION 3.18)
project(plugins CXX)

find_package(CUDA REQUIRED)

execute_process(
  COMMAND sed -n "s/^kind: //p" ${PROJECT_SOURCE_DIR}/gain.manifest
  OUTPUT_VARIABLE kind
  OUTPUT_STRIP_TRAILING_WHITESPACE)
cmake_language(EVAL CODE "cuda_add_${kind}(gain gain.cu)")
