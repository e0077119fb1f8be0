#pragma once

// Two ways to hold the modes in memory. A piece is one component of one block of points.

#include <cstdint>
#include <span>
#include <vector>

#include "simd/aligned.hpp"
#include "simd/mode_kernels.hpp"

namespace podleap {

struct Workspace {
  Aligned<float> scratch;
  std::vector<double> block_sums;
  simd::Upcoming upcoming;
};

/// In float64, for BLAS.
class BlasModes {
 public:
  using Real = double;

  BlasModes(Index modes, std::span<const Index> piece_sizes);

  void store(Index piece, Index mode, const double* values);
  /// Adds to `sums` (snapshots, modes). `rows` has room for whole blocks, and is spoilt.
  void project(Index piece, Index snapshots, double* rows, Index stride, double* sums,
               Workspace& work) const;
  void reconstruct(Index piece, Index snapshots, const double* coefficients, double* rows,
                   Index stride, Workspace& work) const;

 private:
  [[nodiscard]] int size_of(Index piece) const {
    return static_cast<int>(starts_[piece + 1] - starts_[piece]);
  }

  int modes_;
  std::vector<Index> starts_{0};
  Aligned<double> values_;
};

/// In float32, or in int16 with a scale for each piece of each mode, for loops of our own. Those
/// read the modes in one stream, and fetch the next block's state meanwhile.
template <class Stored>
class PanelModes {
 public:
  using Real = float;

  PanelModes(Index modes, std::span<const Index> piece_sizes);

  void store(Index piece, Index mode, const double* values);
  void project(Index piece, Index snapshots, float* rows, Index stride, double* sums,
               Workspace& work, const simd::Offset& offset = {}) const;
  void reconstruct(Index piece, Index snapshots, const double* coefficients, float* rows,
                   Index stride, Workspace& work, const simd::Offset& offset = {}) const;

 private:
  [[nodiscard]] simd::PackedModes<Stored> packed(Index piece, const Workspace& work,
                                                 const simd::Offset& offset) const;

  const simd::ModeKernels<Stored>& kernels_ = simd::mode_kernels<Stored>();
  Index modes_;
  std::vector<Index> sizes_, first_panels_{0};
  Aligned<Stored> values_;
  std::vector<float> scales_;
};

}  // namespace podleap
