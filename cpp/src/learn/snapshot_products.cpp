#include "learn/snapshot_products.hpp"

#include <algorithm>

#include "mpi/slab.hpp"
#include "simd/aligned.hpp"
#include "simd/kernels.hpp"

namespace podleap {

void SnapshotProducts::add_columns(const float* x, Index rows, Index width, Index stride,
                                   double* gram) {
  constexpr Index tile_rows = 48;
  const simd::Kernels& kernels = simd::kernels(simd::Precision::float32);
  const Index columns = Index{4} * kernels.lanes;
  const Index threads =
      threads_worth_waking(threads_, static_cast<double>(rows * rows * width) / 2);
  // Dealt out in turn, since later columns are shorter.
  crew_.run(threads, [&](Index part) {
    Aligned<float> panel(width * columns), zeros(columns), tile(tile_rows * columns);
    for (Index left = part * columns; left < rows; left += threads * columns) {
      const Index count = std::min(columns, rows - left);
      for (Index k = 0; k < width; ++k) {
        for (Index c = 0; c < count; ++c) panel[k * columns + c] = x[(left + c) * stride + k];
      }
      for (Index top = left; top < rows; top += tile_rows) {
        const Index height = std::min(tile_rows, rows - top);
        kernels.linear({.rows = static_cast<int>(height),
                        .first = {.data = x + top * stride,
                                  .stride = stride,
                                  .width = static_cast<int>(width)},
                        .second = {},
                        .weights = panel.data(),
                        .panels = 1,
                        .depth = static_cast<int>(width),
                        .start = {.data = zeros.data()},
                        .start_period = 1},
                       false, {.data = tile.data(), .stride = columns});
        for (Index r = 0; r < height; ++r) {
          double* sums = gram + (top + r) * rows + left;
          const Index length = std::min(count, top + r - left + 1);
          for (Index c = 0; c < length; ++c) sums[c] += tile[r * columns + c];
        }
      }
    }
  });
}

void SnapshotProducts::add_gram(const float* x, Index rows, Index width, double* gram) {
  constexpr Index longest_sum = 800;  // in float32, whose rounding grows with the length
  for (Index first = 0; first < width; first += longest_sum) {
    add_columns(x + first, rows, std::min(longest_sum, width - first), width, gram);
  }
}

void SnapshotProducts::add_skinny(const simd::SkinnyProduct& product) {
  const auto add_product = simd::skinny_kernels().add_product;
  const Index threads = threads_worth_waking(
      threads_, static_cast<double>(product.rows * product.depth * product.width));
  crew_.run(threads, [&](Index part) {
    const auto [first, rows] = Slab::share(product.rows, part, threads);
    simd::SkinnyProduct share = product;
    share.large += product.transposed ? first : first * product.stride;
    share.sums += first * product.width;
    share.rows = rows;
    add_product(share);
  });
}

}  // namespace podleap
