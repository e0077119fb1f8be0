#pragma once

// Loops that do nothing but reach the machine's limits, for `podleap bench`.

#include "podleap/field.hpp"
#include "podleap/instruction_set.hpp"

namespace podleap::simd {

struct LimitKernels {
  /// Multiplies and adds in registers. Returns the floating-point operations done.
  double (*multiply_add)(Index rounds);
  /// Reads all whole panels of 64 values, and returns their sum.
  float (*read)(const float* values, Index count);
};

template <InstructionSet>
const LimitKernels& limit_kernels_for();

/// Those for podleap::instruction_set().
const LimitKernels& limit_kernels();

}  // namespace podleap::simd
