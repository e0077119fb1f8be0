#include <array>

#include "simd/field_kernels.hpp"
#include "simd/kernels.hpp"
#include "simd/limits.hpp"
#include "simd/mode_kernels.hpp"
#include "simd/tensor_kernels.hpp"

namespace podleap::simd {
namespace {

template <class Table>
const Table& choose(const Table& (*plain)(), const Table& (*wide)(), const Table& (*widest)()) {
  return std::array{plain, wide, widest}.at(static_cast<std::size_t>(instruction_set()))();
}

}  // namespace

using enum InstructionSet;

const Kernels& kernels() {
  return choose(kernels_for<portable>, kernels_for<avx2>, kernels_for<avx512>);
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

const LimitKernels& limit_kernels() {
  return choose(limit_kernels_for<portable>, limit_kernels_for<avx2>, limit_kernels_for<avx512>);
}

}  // namespace podleap::simd
