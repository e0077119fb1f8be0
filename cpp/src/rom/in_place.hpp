#pragma once

#include <cmath>
#include <span>
#include <vector>

#include "fields/state_map.hpp"
#include "rom/modes.hpp"

namespace podleap {

/// Projects from, and reconstructs into, a host's own float32 rows, in one stream with the modes.
/// That takes the mean in float32, so what its rounding adds to the coefficients is taken off
/// again. Both calls return false for a block that needs gathering.
template <class Modes>
class InPlace {
 public:
  /// Some snapshots of one block, and its piece of the modes.
  struct Part {
    const Binding& binding;
    const StateMap::Block& block;
    Index piece;
    Index first;
    Index snapshots;
  };

  /// `piece_of(block)` gives the piece of each of `blocks`.
  template <class PieceOf>
  InPlace(const Modes& modes, Index count, std::span<const double> mean,
          std::span<const float> metric, std::span<const StateMap::Block> blocks,
          const PieceOf& piece_of)
      : modes_(modes), count_(count), mean_(mean.begin(), mean.end()), metric_(metric) {
    Aligned<float> rounding(StateMap::block_points);
    Workspace work;
    for (const StateMap::Block& block : blocks) {
      for (Index n = 0, at = block.in_slab[0]; n < block.count; ++n, ++at)
        rounding[n] = static_cast<float>(metric[at] * (mean_[at] - mean[at]));
      grow(corrections_, (piece_of(block) + 1) * count);
      modes.project(piece_of(block), 1, rounding.data(), 0, &corrections_[piece_of(block) * count],
                    work);
    }
  }

  /// Adds to `sums` (snapshots, modes). It leaves a NaN or a huge value to be gathered and named.
  bool project(const Part& part, double* sums, Workspace& work) const {
    float* rows = rows_of(part);
    if (rows == nullptr) return false;
    auto& own = work.block_sums;
    own.assign(part.snapshots * count_, 0);
    work.upcoming = {};
    modes_.project(part.piece, part.snapshots, rows, part.binding.snapshot_stride(), own.data(),
                   work, offset(part));
    if (!simd::field_kernels().all_within(own.data(), std::ssize(own), std::sqrt(largest_value)))
      return false;
    for (Index n = 0; n < part.snapshots * count_; n += count_) {
      for (Index m = 0; m < count_; ++m)
        sums[n + m] += own[n + m] + corrections_[part.piece * count_ + m];
    }
    return true;
  }

  bool reconstruct(const Part& part, const double* coefficients, Workspace& work) const {
    float* rows = rows_of(part);
    if (rows == nullptr) return false;
    work.upcoming = {};
    modes_.reconstruct(part.piece, part.snapshots, coefficients, rows,
                       part.binding.snapshot_stride(), work, offset(part));
    return true;
  }

 private:
  static constexpr Index widest_panel = 64;

  static float* rows_of(const Part& part) {
    return part.block.count % widest_panel == 0 ? part.binding.in_place(part.first, part.block)
                                                : nullptr;
  }

  [[nodiscard]] simd::Offset offset(const Part& part) const {
    return {.mean = &mean_[part.block.in_slab[0]], .metric = &metric_[part.block.in_slab[0]]};
  }

  const Modes& modes_;
  Index count_;
  Aligned<float> mean_;
  std::span<const float> metric_;
  std::vector<double> corrections_;  // (pieces, modes)
};

}  // namespace podleap
