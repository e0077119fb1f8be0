#include <array>

#include "simd/field_kernels.hpp"
#include "simd/kernels.hpp"
#include "simd/limits.hpp"
#include "simd/mode_kernels.hpp"
#include "simd/skinny_kernels.hpp"
#include "simd/tensor_kernels.hpp"

namespace podleap::simd {
namespace {

template <class Table>
const Table& choose(const Table& (*plain)(), const Table& (*wide)(), const Table& (*widest)()) {
  return std::array{plain, wide, widest}.at(static_cast<std::size_t>(instruction_set()))();
}

/// Whether this processor's AVX-512 has the instruction for it.
bool widest_multiplies(Precision precision) {
#ifdef __x86_64__
  if (precision == Precision::int16) return __builtin_cpu_supports("avx512vnni");
  if (precision == Precision::bfloat16) return __builtin_cpu_supports("avx512bf16");
#endif
  return precision == Precision::float32;
}

}  // namespace

using enum InstructionSet;

const Kernels& kernels(Precision precision) {
  const InstructionSet set = instruction_set();
  if (set == avx512 && widest_multiplies(precision)) return kernels_for<avx512>(precision);
  return set == portable ? kernels_for<portable>(precision) : kernels_for<avx2>(precision);
}

const FieldKernels& field_kernels() {
  static const auto& chosen =
      choose(field_kernels_for<portable>, field_kernels_for<avx2>, field_kernels_for<avx512>);
  return chosen;
}

const TensorKernels& tensor_kernels() {
  static const auto& chosen =
      choose(tensor_kernels_for<portable>, tensor_kernels_for<avx2>, tensor_kernels_for<avx512>);
  return chosen;
}

template <class Stored>
const ModeKernels<Stored>& mode_kernels() {
  return choose(mode_kernels_for<portable, Stored>, mode_kernels_for<avx2, Stored>,
                mode_kernels_for<avx512, Stored>);
}

template const ModeKernels<float>& mode_kernels();
template const ModeKernels<std::int16_t>& mode_kernels();

const SkinnyKernels& skinny_kernels() {
  return choose(skinny_kernels_for<portable>, skinny_kernels_for<avx2>, skinny_kernels_for<avx512>);
}

const LimitKernels& limit_kernels() {
  return choose(limit_kernels_for<portable>, limit_kernels_for<avx2>, limit_kernels_for<avx512>);
}

}  // namespace podleap::simd
