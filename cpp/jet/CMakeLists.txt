# A host like any other: of the library, it sees the public headers only.
add_library(podleap_jet STATIC boundaries.cpp grid.cpp neighbours.cpp poisson.cpp solver.cpp)
target_include_directories(podleap_jet PUBLIC . PRIVATE ../numerics)
target_link_libraries(podleap_jet PUBLIC podleap PRIVATE podleap_blas)
podleap_compile_per_instruction_set(podleap_jet advection.cpp momentum.cpp polymer.cpp pressure.cpp)
