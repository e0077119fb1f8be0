#pragma once

#include "simd/skinny_kernels.hpp"
#include "support/threads.hpp"

namespace podleap {

/// The float32 products that bound the cost of a POD, on the widest vectors that the processor has,
/// which BLAS does not always recognise.
class SnapshotProducts {
 public:
  explicit SnapshotProducts(Index threads) : threads_(threads) {}

  /// Adds x x^T to the lower triangle of `gram` (rows, rows), for x of (rows, width).
  void add_gram(const float* x, Index rows, Index width, double* gram);
  void add_skinny(const simd::SkinnyProduct& product);

 private:
  void add_columns(const float* x, Index rows, Index width, Index stride, double* gram);

  Index threads_;
  Crew crew_;
};

}  // namespace podleap
