# Run CMake in a shell in which OpenFOAM is set up. See docs/openfoam.md.
cmake_minimum_required(VERSION 3.22)
project(podleap_openfoam LANGUAGES CXX)

if(NOT DEFINED ENV{FOAM_API})
  message(FATAL_ERROR "FOAM_API is not set. Activate or source OpenFOAM (from openfoam.com) first.")
endif()
if(NOT "$ENV{WM_PRECISION_OPTION}" STREQUAL "DP")
  message(FATAL_ERROR "The adapter needs an OpenFOAM in double precision.")
endif()
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

find_package(podleap REQUIRED)
find_path(foam_source finiteVolume/lnInclude/fvMesh.H REQUIRED
  HINTS "$ENV{WM_PROJECT_DIR}/src" "$ENV{WM_PROJECT_DIR}/include/OpenFOAM-$ENV{FOAM_API}/src")
find_library(foam_finite_volume finiteVolume REQUIRED HINTS "$ENV{FOAM_LIBBIN}")

add_library(podleapFoam SHARED src/case_fields.cpp src/clock.cpp src/function_object.cpp src/numbering.cpp)
foreach(part IN ITEMS OpenFOAM OSspecific/POSIX finiteVolume meshTools)
  target_include_directories(podleapFoam SYSTEM PRIVATE "${foam_source}/${part}/lnInclude")
endforeach()
target_compile_definitions(podleapFoam PRIVATE
  OPENFOAM=$ENV{FOAM_API} WM_DP WM_LABEL_SIZE=$ENV{WM_LABEL_SIZE} NoRepository OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
target_compile_options(podleapFoam PRIVATE -Wall -Wextra)
target_link_libraries(podleapFoam PRIVATE podleap::podleap "${foam_finite_volume}")
install(TARGETS podleapFoam DESTINATION "$ENV{FOAM_USER_LIBBIN}")
