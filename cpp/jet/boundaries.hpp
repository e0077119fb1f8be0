#pragma once

#include <vector>

#include "grid.hpp"
#include "kernels.hpp"
#include "physics.hpp"
#include "planes.hpp"

namespace jet {

/// The sides of the domain, and the jet's inlet and outlet. None of this communicates.
template <class Real>
class Boundaries {
 public:
  Boundaries(const Grid& grid, const Slab& slab, const Physics& physics, int variable_count);

  [[nodiscard]] bool has_inlet() const { return is_jet() && slab_.is_first; }
  [[nodiscard]] bool has_outlet() const { return is_jet() && slab_.is_last; }

  void set_time(double time);
  /// The outlet's next velocity is computed first and written last, since the momentum kernel
  /// overwrites the stage's base.
  void advance_outlet(const Stage<Real>& stage);
  void write_outlet(const Planes<Real>& state) const;
  /// On the faces that are boundaries, so that inflow and outflow balance.
  void impose_velocity(const Planes<Real>& state) const;
  void fill_side_halos(const Planes<Real>& state) const;
  void fill_end_halos(const Planes<Real>& state) const;
  void fill_stretch_halos(const Planes<Real>& work) const;

 private:
  [[nodiscard]] bool is_jet() const { return !grid_.x.periodic(); }
  void develop_inflow();
  void fill_tangential_row(Real* row, Real wall_speed) const;
  void fill_centred_row(Real* row) const;
  void fill_inlet_row(int variable, const Real* inside, Real* outside) const;

  const Grid& grid_;
  Slab slab_;
  Physics physics_;
  int variable_count_, ny_, nz_;
  Planes<Real> inflow_;
  std::vector<Real> outlet_;
  double total_inflow_ = 0;  // per unit of span
  Real pulse_ = 0;
};

}  // namespace jet
