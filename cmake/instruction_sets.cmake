if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(podleap_flags_avx2 -mavx2 -mfma)
  set(podleap_flags_avx512 -mavx512f -mavx512dq -mavx512vl -mfma -mprefer-vector-width=512)
endif()

# Compiles the given sources into `target` once per instruction set, which PODLEAP_TARGET names.
# Always optimised: an inline function left out of line could be picked for the wrong processor.
function(podleap_compile_per_instruction_set target)
  foreach(set IN ITEMS portable avx2 avx512)
    add_library(${target}_${set} OBJECT ${ARGN})
    target_include_directories(${target}_${set} PRIVATE
      $<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>)
    target_compile_definitions(${target}_${set} PRIVATE PODLEAP_TARGET=${set})
    target_compile_options(${target}_${set} PRIVATE
      -O3 -fopenmp-simd -ffp-contract=fast -fno-trapping-math ${podleap_flags_${set}})
    target_sources(${target} PRIVATE $<TARGET_OBJECTS:${target}_${set}>)
  endforeach()
endfunction()
