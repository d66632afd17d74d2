add_executable(two_bodies two_bodies.cpp)
target_link_libraries(two_bodies physics)
add_test(NAME two_bodies COMMAND two_bodies)
