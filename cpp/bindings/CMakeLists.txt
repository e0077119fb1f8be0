pybind11_add_module(_core NO_EXTRAS core.cpp coupling.cpp hosts.cpp learning.cpp models.cpp store.cpp views.cpp)
set_target_properties(_core PROPERTIES UNITY_BUILD ${PODLEAP_UNITY})
target_link_libraries(_core PRIVATE podleap_internals)

pybind11_add_module(_jet NO_EXTRAS jet.cpp)
target_link_libraries(_jet PRIVATE podleap_jet)

# From site-packages/podleap to our libraries and to the mpich wheel's.
set_target_properties(_core _jet PROPERTIES INSTALL_RPATH "${podleap_mpi_rpath};$ORIGIN/lib;$ORIGIN/../../..")
install(TARGETS _core _jet DESTINATION .)
