cmake_minimum_required(VERSION 3.22)
project(channel LANGUAGES C)

find_package(podleap REQUIRED)
add_executable(channel channel.c)
target_link_libraries(channel PRIVATE podleap::podleap m)
