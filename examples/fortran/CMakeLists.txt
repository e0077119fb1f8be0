cmake_minimum_required(VERSION 3.22)
project(channel LANGUAGES Fortran)

find_package(podleap REQUIRED)
add_executable(channel channel.f90)
target_link_libraries(channel PRIVATE podleap::fortran)
