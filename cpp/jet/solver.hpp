#pragma once

#include <mpi.h>

#include <array>
#include <vector>

#include "grid.hpp"
#include "kernels.hpp"
#include "neighbours.hpp"
#include "planes.hpp"
#include "poisson.hpp"

namespace jet {

/// In units of the slit's width and bulk velocity. The slit is centred on y = 0.
struct Physics {
  double reynolds;
  double weissenberg;
  double viscosity_ratio;  // solvent over total
  double entrainment;      // inflow speed through the sides
  double outlet_speed;     // at which disturbances leave
  double pulse_amplitude;  // of a sideways sine wave in the slit, relative to the inflow
  double pulse_period;
};

/// An Oldroyd-B planar jet on a staggered grid, split into slabs along x. It starts at rest.
template <class Real>
class Solver {
 public:
  /// Collective.
  Solver(const Axis& x, const Axis& y, const Physics& physics, MPI_Comm comm);

  /// Collective. One SSP-RK2 step, with a pressure projection at each stage.
  void step(double time, double dt);

  /// Collective. Restores boundaries, incompressibility and halos after the state was written
  /// from outside. Returns the largest change that this made to the velocity on any rank.
  double resume(double time);

  /// Collective. Enough for a state that this solver computed, which it keeps bit for bit.
  void refresh_halos(double time);

  /// Stays at the same address for the solver's life.
  [[nodiscard]] const PlanesView<Real>& state() const { return state_.view(); }
  [[nodiscard]] const Slab& slab() const { return slab_; }
  /// How many values of a variable this rank owns, along x and y.
  [[nodiscard]] std::array<int, 2> extents(int variable) const;

 private:
  void develop_inflow();
  void set_time(double time);
  void advance(const Planes<Real>& now, const Planes<Real>& next, double dt, double blend);
  void project(const Planes<Real>& state);
  void impose_boundary_velocity(const Planes<Real>& state);
  void fill_halos(const Planes<Real>& state);
  [[nodiscard]] Mesh<Real> mesh() const;

  InstructionSet set_ = podleap::instruction_set();
  Axis x_, y_;
  Physics physics_;
  Neighbours neighbours_;
  Slab slab_;
  MetricTable<Real> x_metric_, y_metric_;
  Planes<Real> state_, midway_, work_, inflow_;
  Poisson<Real> poisson_;
  std::vector<Real> outlet_;
  double total_inflow_ = 0;
  Real pulse_ = 0;
};

}  // namespace jet
