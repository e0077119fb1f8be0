#pragma once

#include <vector>

#include "grid.hpp"
#include "kernels.hpp"
#include "neighbours.hpp"

namespace jet {

/// Removes the divergence of a velocity field, leaving its normal component on the boundary alone.
/// Solves lap(phi) = div(u) with eigenvectors in y and one tridiagonal system in x per eigenvector.
template <class Real>
class Poisson {
 public:
  Poisson(const Axis& x, const Axis& y, const Slab& slab, Neighbours& neighbours);

  /// Collective. Inflow and outflow must balance, and u must be known on face nx.
  void project(InstructionSet set, const Mesh<Real>& mesh, const PlanesView<Real>& state);

 private:
  std::vector<double> diagonalise(const Axis& y);
  void factorise(const Axis& x, const std::vector<double>& eigenvalues);

  Slab slab_;
  int ny_;
  Neighbours& neighbours_;
  std::vector<Real> to_modes_, from_modes_;
  std::vector<Real> lower_, inverse_pivot_, upper_;
  std::vector<Real> cells_, modes_;
};

}  // namespace jet
