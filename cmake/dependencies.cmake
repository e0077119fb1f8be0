# Defines MPI::MPI_CXX, podleap_blas, podleap_json and podleap_torch. A wheel takes them from the
# Python environment that builds it; a plain CMake build takes the system's. For a wheel,
# python_requirements.py describes PODLEAP_MPI and PODLEAP_TORCH.

add_library(podleap_blas_header INTERFACE)
add_library(podleap_blas INTERFACE)
add_library(podleap_json INTERFACE)

function(podleap_ask_python result expression)
  execute_process(
    COMMAND "${Python_EXECUTABLE}" -c "import importlib.metadata as m; print(${expression})"
    OUTPUT_VARIABLE answer OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  cmake_path(NORMAL_PATH answer)
  set(${result} "${answer}" PARENT_SCOPE)
endfunction()

function(podleap_find_in_wheel result wheel file)
  podleap_ask_python(path "next(f for f in m.files('${wheel}') if f.match('${file}')).locate()")
  set(${result} "${path}" PARENT_SCOPE)
endfunction()

if(SKBUILD)
  if("$ENV{PODLEAP_TORCH}" STREQUAL "none")
    set(PODLEAP_TORCHSCRIPT OFF)
  endif()
  find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(pybind11 CONFIG REQUIRED)

  podleap_find_in_wheel(blas_header scipy-openblas32 include/cblas.h)
  podleap_find_in_wheel(blas_library scipy-openblas32 lib/libscipy_openblas.so)
  podleap_find_in_wheel(blas_license scipy-openblas32 LICENSE.txt)
  target_compile_definitions(podleap_blas_header INTERFACE PODLEAP_PRIVATE_BLAS)
  install(FILES "${blas_library}" DESTINATION lib)
  install(FILES "${blas_license}" DESTINATION lib RENAME LICENSE.openblas.txt)

  podleap_find_in_wheel(json_header nlohmann-json nlohmann/json.hpp)
  cmake_path(GET json_header PARENT_PATH json_folder)
  target_include_directories(podleap_json SYSTEM INTERFACE "${json_folder}/..")

  if(PODLEAP_TORCHSCRIPT)
    podleap_ask_python(TORCH_ROOT "m.distribution('torch').locate_file('torch')")
  endif()

  # From site-packages/podleap/lib to the mpich and torch wheels.
  set(CMAKE_INSTALL_RPATH "$ORIGIN;$ORIGIN/../../../..;$ORIGIN/../../torch/lib")
  if("$ENV{PODLEAP_TORCH}" STREQUAL "installed")  # A site's torch may lie anywhere.
    list(APPEND CMAKE_INSTALL_RPATH "${TORCH_ROOT}/lib")
  endif()
else()
  find_package(LAPACK REQUIRED)
  find_file(blas_header cblas.h PATH_SUFFIXES openblas REQUIRED)
  set(blas_library LAPACK::LAPACK)
  find_package(nlohmann_json 3.11 REQUIRED)
  target_link_libraries(podleap_json INTERFACE nlohmann_json::nlohmann_json)
  set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
endif()

if(SKBUILD AND NOT "$ENV{PODLEAP_MPI}" STREQUAL "system")
  set(podleap_mpi_from_wheel TRUE)
  # By path, because FindMPI would copy the build environment's folder into RUNPATH.
  podleap_find_in_wheel(mpi_header mpich include/mpi.h)
  podleap_find_in_wheel(mpi_library mpich libmpi.so.12)
  podleap_find_in_wheel(MPIEXEC_EXECUTABLE mpich bin/mpiexec)
  cmake_path(GET mpi_header PARENT_PATH mpi_include)
  add_library(MPI::MPI_CXX SHARED IMPORTED)
  set_target_properties(MPI::MPI_CXX PROPERTIES
    IMPORTED_LOCATION "${mpi_library}" INTERFACE_INCLUDE_DIRECTORIES "${mpi_include}")
else()
  set(podleap_mpi_from_wheel FALSE)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI REQUIRED COMPONENTS CXX)
  list(GET MPI_CXX_LIBRARIES 0 mpi_library)
  cmake_path(GET mpi_library PARENT_PATH podleap_mpi_rpath)
  list(PREPEND CMAKE_INSTALL_RPATH "${podleap_mpi_rpath}")
endif()

cmake_path(GET blas_header PARENT_PATH blas_include)
target_include_directories(podleap_blas_header SYSTEM INTERFACE "${blas_include}")
target_link_libraries(podleap_blas INTERFACE podleap_blas_header "${blas_library}")

# find_package(Torch) adds stray rpaths, and stops on a CUDA build where there is no toolkit.
if(PODLEAP_TORCHSCRIPT)
  if(NOT EXISTS "${TORCH_ROOT}/lib/libtorch_cpu.so")
    message(FATAL_ERROR "Set TORCH_ROOT to LibTorch's folder, or PODLEAP_TORCHSCRIPT to OFF.")
  endif()
  # Strings pass between podleap and LibTorch, so both need the ABI that compilers default to.
  file(STRINGS "${TORCH_ROOT}/lib/libc10.so" new_strings REGEX "^_ZN3c10.*__cxx11" LIMIT_COUNT 1)
  file(STRINGS "${TORCH_ROOT}/lib/libc10.so" old_strings REGEX "^_ZNSs" LIMIT_COUNT 1)
  if(old_strings AND NOT new_strings)
    message(FATAL_ERROR "The LibTorch in ${TORCH_ROOT} has the string ABI from before C++11. "
      "Use a cxx11 build of it, or build without: PODLEAP_TORCH=none or PODLEAP_TORCHSCRIPT=OFF.")
  endif()
  add_library(podleap_torch INTERFACE)
  target_include_directories(podleap_torch SYSTEM INTERFACE "${TORCH_ROOT}/include")
  target_link_libraries(podleap_torch INTERFACE
    "${TORCH_ROOT}/lib/libtorch_cpu.so" "${TORCH_ROOT}/lib/libc10.so")
endif()
