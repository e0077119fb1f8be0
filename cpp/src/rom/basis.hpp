#pragma once

#include <memory>
#include <vector>

#include "fields/state_map.hpp"
#include "rom/reduced_model.hpp"
#include "simd/field_kernels.hpp"

namespace podleap {

/// This rank's slab of a model's mean and modes. With W the diagonal of the quadrature weights
/// times each field's squared scale, the modes M satisfy M W M^T = I.
class Basis {
 public:
  /// Collective. `state` must be prepared, and the basis lasts as long as its slab.
  /// `compact` holds the modes in int16.
  static std::unique_ptr<Basis> load(const ReducedModel& model, const StateMap& state,
                                     bool compact);
  virtual ~Basis() = default;

  void use_threads(Index threads) { threads_ = threads; }

  /// This rank's part of M W (x - mean), (snapshots, modes), for x in the bound fields.
  virtual void project(Index snapshots, double* coefficients) = 0;

  /// The same for one snapshot, adding to `squares`. Unless `slab` is null, x is taken from there.
  virtual void observe(const double* slab, double* coefficients, simd::Squares& squares) = 0;

  /// This rank's part of M W r, then of r^T W r, for r = x - mean - M^T coefficients. A small r
  /// drowns in the round-off of |x - mean|^2 - |coefficients|^2, but not in these.
  virtual void project_residual(const double* slab, const double* coefficients, double* sums) = 0;

  /// Writes mean + M^T coefficients through `target`, which has the slab of `state`.
  virtual void reconstruct(const StateMap& target, Index snapshots, const double* coefficients) = 0;

  /// Mean + M^T coefficients, and the diagonal of W, in the order of `StateMap::fast_blocks`.
  [[nodiscard]] virtual std::vector<double> expand(const double* coefficients) = 0;
  [[nodiscard]] virtual std::vector<double> metric() const = 0;

 protected:
  Index threads_ = 1;
};

}  // namespace podleap
