# A host like any other: it sees podleap's public headers only.
add_library(podleap_jet STATIC grid.cpp neighbours.cpp poisson.cpp solver.cpp)
target_include_directories(podleap_jet PUBLIC .)
target_link_libraries(podleap_jet PUBLIC podleap PRIVATE podleap_blas)
podleap_compile_per_instruction_set(podleap_jet momentum.cpp polymer.cpp pressure.cpp)
