#pragma once

// For the files that are compiled once per instruction set, each of which gets its own copy.

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "podleap/field.hpp"
#include "podleap/instruction_set.hpp"

namespace podleap::simd {

constexpr InstructionSet target = InstructionSet::PODLEAP_TARGET;
constexpr Index lanes = target == InstructionSet::avx512 ? 16
                        : target == InstructionSet::avx2 ? 8
                                                         : 4;
constexpr Index panel_width = 4 * lanes;
/// As many rows as the registers hold, four vectors each.
constexpr int tile_rows = target == InstructionSet::avx512 ? 6
                          : target == InstructionSet::avx2 ? 3
                                                           : 2;

using Vector = float __attribute__((vector_size(lanes * sizeof(float))));
using Bits = unsigned __attribute__((vector_size(lanes * sizeof(float))));

[[gnu::always_inline]] static inline Vector load(const float* from) {
  Vector value;
  __builtin_memcpy(&value, from, sizeof value);
  return value;
}

[[gnu::always_inline]] static inline void store(float* to, Vector value) {
  __builtin_memcpy(to, &value, sizeof value);
}

}  // namespace podleap::simd
