find_package(Threads REQUIRED)
add_library(podleap SHARED
  basis/basis.cpp
  basis/blas.cpp
  basis/gram.cpp
  basis/modes.cpp
  coupling/c_api.cpp
  coupling/calibration.cpp
  coupling/checkpoint.cpp
  coupling/coupler.cpp
  coupling/coupler_state.cpp
  coupling/coupler_storage.cpp
  coupling/event_log.cpp
  coupling/last_leap.cpp
  coupling/library.cpp
  coupling/model.cpp
  coupling/open_model.cpp
  coupling/pilot.cpp
  coupling/policy.cpp
  coupling/recorder.cpp
  coupling/replay.cpp
  coupling/sample_clock.cpp
  coupling/settings.cpp
  coupling/state_writer.cpp
  coupling/stored_copy.cpp
  forecast/guide.cpp
  forecast/layer_by_layer.cpp
  forecast/native.cpp
  forecast/neighbours.cpp
  forecast/operations.cpp
  forecast/program.cpp
  forecast/recorded_series.cpp
  forecast/rollout.cpp
  forecast/torchscript.cpp
  forecast/wavefront.cpp
  parallel/communicator.cpp
  parallel/json.cpp
  parallel/same_mpi.cpp
  simd/dispatch.cpp
  simd/instruction_set.cpp
  state/binding.cpp
  state/definite.cpp
  state/eigenvalues.cpp
  state/host_copy.cpp
  state/host_fields.cpp
  state/layout.cpp
  state/polymer.cpp
  state/state_map.cpp
  state/survey.cpp
  store/file.cpp
  store/folder.cpp
  store/folder_writer.cpp
  store/manifest.cpp
  store/npy.cpp
  store/ownership.cpp
  store/row_exchange.cpp
  store/staging.cpp)
target_include_directories(podleap PUBLIC ../include PRIVATE . ../numerics)
target_link_libraries(podleap PUBLIC MPI::MPI_CXX PRIVATE podleap_json Threads::Threads ${CMAKE_DL_LIBS})
# A wheel's own OpenBLAS is opened on demand, since loading it starts threads.
target_link_libraries(podleap PRIVATE $<IF:$<BOOL:${SKBUILD}>,podleap_blas_header,podleap_blas>)
target_compile_options(podleap PRIVATE -fopenmp-simd -fno-semantic-interposition)
target_link_options(podleap PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
podleap_compile_per_instruction_set(podleap
  simd/field_kernels.cpp simd/kernels.cpp simd/limits.cpp simd/mode_kernels.cpp simd/tensor_kernels.cpp)

# For the bindings and the tests, which reach behind the public headers.
add_library(podleap_internals INTERFACE)
target_include_directories(podleap_internals INTERFACE . ../numerics)
target_compile_options(podleap_internals INTERFACE -fopenmp-simd)
target_link_libraries(podleap_internals INTERFACE podleap podleap_json)
