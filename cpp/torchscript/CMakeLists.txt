add_library(podleap_torchscript MODULE engine.cpp)
target_include_directories(podleap_torchscript PRIVATE ../include ../src)
target_link_libraries(podleap_torchscript PRIVATE podleap_torch ${CMAKE_DL_LIBS})
set_target_properties(podleap_torchscript PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY $<TARGET_FILE_DIR:podleap>)
install(TARGETS podleap_torchscript DESTINATION lib)
