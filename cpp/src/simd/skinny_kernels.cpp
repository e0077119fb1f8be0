// Compiled once per instruction set, under the same rule as kernels.cpp.

#include "simd/skinny_kernels.hpp"

#include "simd/vector.hpp"

namespace podleap::simd {
namespace {

constexpr int vectors = SkinnyProduct::width_step / lanes, most_rows = 12 / vectors;

/// The corner of a tile, and memory to fetch meanwhile: as much as the tile reads.
struct Corner {
  Index row, level, column;
  const float* upcoming;
};

template <int Rows, bool Transposed>
[[gnu::always_inline]] inline void add_tile(const SkinnyProduct& p, Corner at, Index depth) {
  const Index row_step = Transposed ? 1 : p.stride, level_step = Transposed ? p.stride : 1;
  const float* large = p.large + at.row * row_step + at.level * level_step;
  const float* small = p.small + at.level * p.width + at.column;
  Vector sums[Rows * vectors];
#pragma GCC unroll 12
  for (int n = 0; n < Rows * vectors; ++n) sums[n] = Vector{};
#pragma GCC unroll 2
  for (Index k = 0; k < depth; ++k, large += level_step, small += p.width) {
    __builtin_prefetch(at.upcoming + k * Rows, 0, 2);
#pragma GCC unroll 12
    for (int n = 0; n < Rows * vectors; ++n)
      sums[n] += large[n / vectors * row_step] * load(small + n % vectors * lanes);
  }
#pragma GCC unroll 12
  for (int n = 0; n < Rows * vectors; ++n) {
    float* sum = p.sums + (at.row + n / vectors) * p.width + at.column + n % vectors * lanes;
    store(sum, load(sum) + sums[n]);
  }
}

/// Either way, it reads `large` once, in the order of its memory.
template <bool Transposed>
void add_tiles(const SkinnyProduct p) {
  constexpr Index most_levels = Transposed ? 64 : 2048;
  for (Index level = 0; level < p.depth; level += most_levels) {
    const Index depth = p.depth - level < most_levels ? p.depth - level : most_levels;
    for (Index row = 0; row < p.rows;) {
      const bool whole = row + most_rows <= p.rows;
      Corner at{.row = row,
                .level = level,
                .column = 0,
                .upcoming = p.large + (Transposed ? (level + depth) * p.stride + row * depth
                                                  : (row + most_rows) * p.stride + level)};
      for (; at.column < p.width; at.column += SkinnyProduct::width_step)
        whole ? add_tile<most_rows, Transposed>(p, at, depth)
              : add_tile<1, Transposed>(p, at, depth);
      row += whole ? most_rows : 1;
    }
  }
}

void add_product(const SkinnyProduct& product) {
  product.transposed ? add_tiles<true>(product) : add_tiles<false>(product);
}

}  // namespace

template <InstructionSet>
const SkinnyKernels& skinny_kernels_for() {
  static constexpr SkinnyKernels table{.add_product = add_product};
  return table;
}

template const SkinnyKernels& skinny_kernels_for<target>();

}  // namespace podleap::simd
