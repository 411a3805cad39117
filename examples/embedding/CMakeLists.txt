cmake_minimum_required(VERSION 3.20)
project(tour LANGUAGES CXX)

find_package(genoml 1 CONFIG REQUIRED)
add_executable(tour tour.cpp)
target_compile_features(tour PRIVATE cxx_std_17)
target_link_libraries(tour PRIVATE genoml::genoml)
