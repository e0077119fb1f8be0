include(CMakePackageConfigHelpers)

install(TARGETS podleap DESTINATION lib)
install(DIRECTORY cpp/include/ DESTINATION include)

configure_file(cmake/podleapConfig.cmake.in podleapConfig.cmake @ONLY)
write_basic_package_version_file(podleapConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES
  "${CMAKE_CURRENT_BINARY_DIR}/podleapConfig.cmake"
  "${CMAKE_CURRENT_BINARY_DIR}/podleapConfigVersion.cmake"
  DESTINATION lib/cmake/podleap)
