# The core's own test, for machines and tools that the Python tests cannot run on.
cmake_minimum_required(VERSION 3.20)
project(genoml_core_test LANGUAGES CXX)

add_subdirectory(../../csrc core)
add_executable(core_test core_test.cpp)
target_link_libraries(core_test PRIVATE genoml_core)
