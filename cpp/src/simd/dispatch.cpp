#include "simd/kernels.hpp"

namespace podleap::simd {

const Kernels& kernels() {
  const InstructionSet set = instruction_set();
  if (set == InstructionSet::avx512) return kernels_for<InstructionSet::avx512>();
  if (set == InstructionSet::avx2) return kernels_for<InstructionSet::avx2>();
  return kernels_for<InstructionSet::portable>();
}

}  // namespace podleap::simd
