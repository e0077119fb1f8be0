#include "rom/gram.hpp"

#include <algorithm>

#include "simd/aligned.hpp"
#include "simd/kernels.hpp"
#include "support/threads.hpp"

namespace podleap {
namespace {

void add_columns(const float* x, Index rows, Index width, Index stride, double* gram,
                 Index threads) {
  constexpr Index tile_rows = 48;
  const simd::Kernels& kernels = simd::kernels();
  const Index columns = Index{4} * kernels.lanes;
  threads = threads_worth_starting(threads, static_cast<double>(rows * rows * width) / 2);
  // Dealt out in turn, since later columns are shorter.
  on_threads(threads, [&](Index part) {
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

}  // namespace

void add_gram(const float* x, Index rows, Index width, double* gram, Index threads) {
  constexpr Index longest_sum = 800;  // in float32, whose rounding grows with the length
  for (Index first = 0; first < width; first += longest_sum) {
    add_columns(x + first, rows, std::min(longest_sum, width - first), width, gram, threads);
  }
}

}  // namespace podleap
