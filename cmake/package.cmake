include(CMakePackageConfigHelpers)

install(TARGETS podleap DESTINATION lib)
install(DIRECTORY cpp/include/ DESTINATION include)

configure_file(cmake/podleapConfig.cmake.in podleapConfig.cmake @ONLY)
write_basic_package_version_file(podleapConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES
  "${CMAKE_CURRENT_BINARY_DIR}/podleapConfig.cmake"
  "${CMAKE_CURRENT_BINARY_DIR}/podleapConfigVersion.cmake"
  DESTINATION lib/cmake/podleap)

# With a system MPI, the host's compiler wrapper brings MPI's own flags.
if(podleap_mpi_from_wheel)
  set(environment [[${prefix}/../../../..]])
  set(podleap_pc_mpi_cflags "-I${environment}/include")
  set(podleap_pc_mpi_libs "-L${environment}/lib -Wl,-rpath,${environment}/lib -l:libmpi.so.12")
endif()
configure_file(cmake/podleap.pc.in podleap.pc @ONLY)
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/podleap.pc" DESTINATION lib/pkgconfig)
