# A project that knows nothing of CUDA. Calls that load a package and consume it follow.
cmake_minimum_required(VERSION 3.18)
project(consumer C CXX)

# FindCUDA's libraries name this target, and few package files look for it.
find_package(Threads)

function(consume library)
  string(MAKE_C_IDENTIFIER "uses_${library}" program)
  add_executable(${program} main.cpp)
  # The program calls nothing, so the linker has to be told to take the library in.
  get_target_property(type ${library} TYPE)
  if(type STREQUAL "STATIC_LIBRARY")
    target_link_libraries(${program} PRIVATE
      -Wl,--whole-archive $<TARGET_FILE:${library}> -Wl,--no-whole-archive)
  endif()
  target_link_libraries(${program} PRIVATE -Wl,--no-as-needed ${library})
endfunction()

