#pragma once

#include <memory>

#include "state/state_map.hpp"
#include "store/folder.hpp"

namespace podleap {

/// This rank's slab of a model's mean and modes. With W the diagonal of the quadrature weights
/// times each field's squared scale, the modes M satisfy M W M^T = I.
class Basis {
 public:
  /// Collective. `state` must be settled, and the basis lasts as long as its slab.
  static std::unique_ptr<Basis> load(const Folder& model, const StateMap& state);
  virtual ~Basis() = default;

  /// This rank's part of M W (x - mean), (snapshots, modes). Returns its part of the squared norm
  /// of x - mean, summed over the snapshots.
  virtual double project(Index snapshots, double* coefficients) = 0;

  /// x = mean + M^T coefficients + detail, where `detail` is a slab or null.
  virtual void reconstruct(Index snapshots, const double* coefficients, const double* detail) = 0;
};

}  // namespace podleap
