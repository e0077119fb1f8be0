#pragma once

#include "podleap/field.hpp"
#include "podleap/instruction_set.hpp"

namespace podleap::simd {

/// sums (rows, width) += large (rows, depth) times small (depth, width). BLAS would first repack
/// `large`, which takes longer than so few products with it.
struct SkinnyProduct {
  static constexpr Index width_step = 16;  // of which the width is a multiple
  const float* large;
  /// Between its rows, or if it is transposed between its columns.
  Index stride;
  bool transposed;
  const float* small;
  float* sums;
  Index rows, depth, width;
};

struct SkinnyKernels {
  void (*add_product)(const SkinnyProduct& product);
};

template <InstructionSet>
const SkinnyKernels& skinny_kernels_for();

/// Those for podleap::instruction_set().
const SkinnyKernels& skinny_kernels();

}  // namespace podleap::simd
