#pragma once

#include <cstddef>
#include <vector>

#include "grid.hpp"
#include "kernels.hpp"
#include "neighbours.hpp"

namespace jet {

/// Removes the divergence of a velocity field, leaving its normal component on the boundary alone.
/// Solves lap(phi) = div(u) with eigenvectors in y and z, and a tridiagonal system in x for each.
template <class Real>
class Poisson {
 public:
  /// Collective.
  Poisson(InstructionSet set, const Grid& grid, const Slab& slab, Neighbours& neighbours);

  /// Collective. Inflow and outflow must balance, and u must be known on face nx.
  void project(const Mesh<Real>& mesh, const PlanesView<Real>& state);

 private:
  /// The eigenvalues of the second derivative along an axis, the zero one last, and its vectors.
  struct Spectrum {
    Spectrum(const Axis& axis, MPI_Comm comm);
    std::vector<double> eigenvalues;
    std::vector<Real> to_modes, from_modes;
  };

  void factorise(const Axis& x);
  void prepare_ring(const Axis& x);
  void transform(const std::vector<Real>& along_y, const std::vector<Real>& along_z);
  void solve_closed();
  void sweep(bool forward);
  void close_ring();
  std::vector<Real>& jumps_across_ends();
  [[nodiscard]] std::ptrdiff_t row(int i, int k) const {
    return (std::ptrdiff_t{k} * (slab_.cells + 2) + i + 1) * ny_;
  }

  InstructionSet set_;
  Slab slab_;
  int ny_, nz_;
  Neighbours& neighbours_;
  Spectrum y_, z_;
  std::vector<Real> lower_, inverse_pivot_, upper_;
  std::vector<Real> values_, spare_;
  std::vector<Real> ring_response_, ring_gain_, jumps_;  // Empty unless x is periodic.
};

}  // namespace jet
