#pragma once

#include <mpi.h>

#include <array>
#include <cstdint>
#include <optional>

#include "boundaries.hpp"
#include "grid.hpp"
#include "kernels.hpp"
#include "neighbours.hpp"
#include "physics.hpp"
#include "planes.hpp"
#include "poisson.hpp"

namespace jet {

using Cell = std::array<int, 3>;

/// An Oldroyd-B or FENE-P flow on a staggered grid, split into slabs along x. It starts at rest.
template <class Real>
class Solver {
 public:
  /// Collective.
  Solver(Grid grid, const Physics& physics, MPI_Comm comm);

  /// Collective. An SSP-RK2 step, with a pressure projection at each stage, or several if one would
  /// not be stable. If the flow blows up, every rank gets the cell where it did so first.
  std::optional<Cell> step(double time, double dt);

  /// Collective. Restores boundaries, incompressibility and halos after the state was written
  /// from outside. Returns the largest change that this made to the velocity on any rank.
  double resume(double time);

  /// Collective. Enough for a state that this solver computed, which it keeps bit for bit.
  void refresh_halos(double time);

  /// Stays at the same address for the solver's life.
  [[nodiscard]] const PlanesView<Real>& state() const { return state_.view(); }
  /// Added to the rate of each variable, from when every rank has asked for it. It starts at zero.
  const PlanesView<Real>& source();

  [[nodiscard]] const Slab& slab() const { return slab_; }
  [[nodiscard]] int variable_count() const { return variable_count_; }
  /// How many values of a variable this rank owns, along x, y and z.
  [[nodiscard]] Cell extents(int variable) const;

 private:
  [[nodiscard]] Stage<Real> stage_of(const Planes<Real>& now, const Planes<Real>& next, double dt,
                                     double blend) const;
  double begin_step(double time, double left, double shortest);
  std::optional<Cell> end_step(double dt);
  void advance_polymer(const Stage<Real>& stage);
  std::int64_t advance_flow(const Stage<Real>& stage, const Planes<Real>& next);
  void add_source(const Planes<Real>& next, Real duration) const;
  void exchange(const Planes<Real>& planes);
  void fill_halos(const Planes<Real>& state);
  [[nodiscard]] Mesh<Real> mesh() const;

  InstructionSet set_ = podleap::instruction_set();
  Grid grid_;
  Physics physics_;
  int variable_count_;
  Neighbours neighbours_;
  Slab slab_;
  MetricTable<Real> x_metric_, y_metric_, z_metric_;
  Planes<Real> state_, midway_, work_, scratch_;
  std::optional<Planes<Real>> source_;
  Boundaries<Real> boundaries_;
  Poisson<Real> poisson_;
  double last_crossing_rate_ = 0;
};

}  // namespace jet
