#include <array>

#include "simd/field_kernels.hpp"
#include "simd/kernels.hpp"

namespace podleap::simd {

using enum InstructionSet;

const Kernels& kernels() {
  constexpr std::array tables{kernels_for<portable>, kernels_for<avx2>, kernels_for<avx512>};
  return tables.at(static_cast<std::size_t>(instruction_set()))();
}

const FieldKernels& field_kernels() {
  constexpr std::array tables{field_kernels_for<portable>, field_kernels_for<avx2>,
                              field_kernels_for<avx512>};
  static const FieldKernels& chosen = tables.at(static_cast<std::size_t>(instruction_set()))();
  return chosen;
}

}  // namespace podleap::simd
