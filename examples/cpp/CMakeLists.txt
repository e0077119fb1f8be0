cmake_minimum_required(VERSION 3.22)
project(channel LANGUAGES CXX)

find_package(podleap REQUIRED)
add_executable(channel channel.cpp)
target_link_libraries(channel PRIVATE podleap::podleap)
