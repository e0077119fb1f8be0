cmake_minimum_required(VERSION 3.22)
project(channel LANGUAGES Fortran)

find_package(podleap REQUIRED)
foreach(program IN ITEMS channel brusselator)
  add_executable(${program} ${program}.f90)
  target_link_libraries(${program} PRIVATE podleap::fortran)
endforeach()
