#pragma once

#include <memory>
#include <vector>

#include "simd/field_kernels.hpp"
#include "state/state_map.hpp"
#include "store/folder.hpp"

namespace podleap {

/// This rank's slab of a model's mean and modes. With W the diagonal of the quadrature weights
/// times each field's squared scale, the modes M satisfy M W M^T = I.
class Basis {
 public:
  /// Collective. `state` must be settled, and the basis lasts as long as its slab.
  /// `compact` holds the modes in int16.
  static std::unique_ptr<Basis> load(const Folder& model, const StateMap& state, bool compact);
  virtual ~Basis() = default;

  /// This rank's part of M W (x - mean), (snapshots, modes). Adds to `squares` unless it is null.
  virtual void project(Index snapshots, double* coefficients, simd::Squares* squares,
                       Index threads) = 0;

  /// This rank's part of M W r, then of r^T W r, for r = x - mean - M^T coefficients. A small r
  /// drowns in the round-off of |x - mean|^2 - |coefficients|^2, but not in these.
  virtual void project_residual(const double* coefficients, double* sums, Index threads) = 0;

  /// Writes mean + M^T coefficients through `target`, which has the slab of `state`.
  virtual void reconstruct(const StateMap& target, Index snapshots, const double* coefficients,
                           Index threads) = 0;

  /// Mean + M^T coefficients, and the diagonal of W, in the order of `StateMap::fast_blocks`.
  [[nodiscard]] virtual std::vector<double> expand(const double* coefficients, Index threads) = 0;
  [[nodiscard]] virtual std::vector<double> metric() const = 0;
};

}  // namespace podleap
