find_package(Threads REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" */*.cpp)
set(kernels simd/field_kernels.cpp simd/kernels.cpp simd/limits.cpp simd/mode_kernels.cpp
  simd/skinny_kernels.cpp simd/tensor_kernels.cpp)
list(REMOVE_ITEM sources ${kernels})
add_library(podleap SHARED ${sources})
set_target_properties(podleap PROPERTIES UNITY_BUILD ${PODLEAP_UNITY} UNITY_BUILD_BATCH_SIZE 26)
podleap_compile_per_instruction_set(podleap ${kernels})
target_include_directories(podleap PUBLIC ../include PRIVATE . ../numerics)
target_link_libraries(podleap PUBLIC MPI::MPI_CXX PRIVATE podleap_json Threads::Threads ${CMAKE_DL_LIBS})
# A wheel's own OpenBLAS is opened on demand, since loading it starts threads.
target_link_libraries(podleap PRIVATE $<IF:$<BOOL:${SKBUILD}>,podleap_blas_header,podleap_blas>)
target_compile_options(podleap PRIVATE -fopenmp-simd -fno-semantic-interposition)
target_link_options(podleap PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")

# For the bindings and the tests, which reach behind the public headers.
add_library(podleap_internals INTERFACE)
target_include_directories(podleap_internals INTERFACE . ../numerics)
target_compile_options(podleap_internals INTERFACE -fopenmp-simd)
target_link_libraries(podleap_internals INTERFACE podleap podleap_json)
