#include "solver.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace jet {
namespace {

/// Velocities are of order one, so only a blow-up comes near this.
constexpr float runaway_speed = 1e3;
/// In one step, by the flow and an elastic wave together.
constexpr double most_cells_crossed = 1.4;
/// A flow that needs more is left to blow up, rather than to crawl.
constexpr double most_parts = 64;
constexpr std::int64_t nowhere = std::numeric_limits<std::int64_t>::max() / 2;

}  // namespace

template <class Real>
Solver<Real>::Solver(Grid grid, const Physics& physics, MPI_Comm comm)
    : grid_(std::move(grid)),
      physics_(physics),
      variable_count_(grid_.z.cells() == 1 && std::isinf(physics.extensibility) ? planar_variables
                                                                                : variables),
      neighbours_(comm),
      slab_(slab_of(grid_.x, neighbours_.rank(), neighbours_.ranks())),
      x_metric_(grid_.x, slab_.first, slab_.cells),
      y_metric_(grid_.y, 0, grid_.y.cells()),
      z_metric_(grid_.z, 0, grid_.z.cells()),
      state_(variable_count_, slab_.cells, grid_.y.cells(), grid_.z.cells()),
      midway_(variable_count_, slab_.cells, grid_.y.cells(), grid_.z.cells()),
      work_(stretch + mesh().components(), slab_.cells, grid_.y.cells(), grid_.z.cells()),
      scratch_(scratch_variables, 0, grid_.y.cells(), grid_.z.cells()),
      boundaries_(grid_, slab_, physics, variable_count_),
      poisson_(set_, grid_, slab_, neighbours_) {}

template <class Real>
Mesh<Real> Solver<Real>::mesh() const {
  return {.nx = slab_.cells,
          .ny = grid_.y.cells(),
          .nz = grid_.z.cells(),
          .planar = variable_count_ == planar_variables,
          .periodic_y = grid_.y.periodic(),
          .metric = {x_metric_.view(), y_metric_.view(), z_metric_.view()}};
}

template <class Real>
Cell Solver<Real>::extents(int variable) const {
  return {slab_.cells + (variable == u && boundaries_.has_outlet() ? 1 : 0),
          grid_.y.cells() + (variable == v && !grid_.y.periodic() ? 1 : 0), grid_.z.cells()};
}

template <class Real>
const PlanesView<Real>& Solver<Real>::source() {
  if (!source_) source_.emplace(variable_count_, slab_.cells, grid_.y.cells(), grid_.z.cells());
  return source_->view();
}

template <class Real>
std::optional<Cell> Solver<Real>::step(double time, double dt) {
  if (source_) exchange(*source_);
  for (double left = dt; left > 0;) {
    const double part = begin_step(time + (dt - left), left, dt / most_parts);
    if (const auto cell = end_step(part)) return cell;
    left -= part;
  }
  return {};
}

/// Chooses an equal part of the time that is left, and advances the polymer through its first
/// stage. That is what yields the stress, and so the stable step: the last one's is only a guess,
/// on which no result depends.
template <class Real>
double Solver<Real>::begin_step(double time, double left, double shortest) {
  const auto stable_part = [&] {
    const double parts = std::min(left * last_crossing_rate_ / most_cells_crossed, left / shortest);
    return left / std::max(std::ceil(parts), 1.0);
  };
  const double guess = stable_part();
  const Stage<Real> stage = stage_of(state_, midway_, guess, 1);
  advance_polymer(stage);
  last_crossing_rate_ = with_kernels<MomentumKernels, Real>(
      set_, [&](auto kernels) { return kernels.crossing_rate(stage); });
  neighbours_.reduce(&last_crossing_rate_, 1, MPI_DOUBLE, MPI_MAX);
  const double part = stable_part();
  if (part != guess) advance_polymer(stage_of(state_, midway_, part, 1));
  boundaries_.set_time(time + part);  // Both stages end there.
  return part;
}

template <class Real>
std::optional<Cell> Solver<Real>::end_step(double dt) {
  const std::int64_t ny = grid_.y.cells(), nz = grid_.z.cells(), cells = grid_.x.cells() * ny * nz;
  const std::int64_t early = advance_flow(stage_of(state_, midway_, dt, 1), midway_);
  const Stage<Real> second = stage_of(midway_, state_, dt, 0.5);
  advance_polymer(second);
  // The pressure spreads a blow-up at once, so a cell found in the first stage comes first.
  std::int64_t first = std::min(early, cells + advance_flow(second, state_));
  neighbours_.reduce(&first, 1, MPI_INT64_T, MPI_MIN);
  if (first == nowhere) return {};
  first %= cells;
  return Cell{static_cast<int>(first / (ny * nz)), static_cast<int>(first / nz % ny),
              static_cast<int>(first % nz)};
}

template <class Real>
Stage<Real> Solver<Real>::stage_of(const Planes<Real>& now, const Planes<Real>& next, double dt,
                                   double blend) const {
  const double beta = physics_.viscosity_ratio;
  return {.mesh = mesh(),
          .base = state_.view(),
          .now = now.view(),
          .next = next.view(),
          .work = work_.view(),
          .scratch = scratch_.view(),
          .dt = static_cast<Real>(dt),
          .blend = static_cast<Real>(blend),
          .viscosity = static_cast<Real>(beta / physics_.reynolds),
          .modulus = static_cast<Real>((1 - beta) / (physics_.reynolds * physics_.weissenberg)),
          .relaxation_rate = static_cast<Real>(1 / physics_.weissenberg),
          .inverse_extensibility = static_cast<Real>(1 / physics_.extensibility)};
}

template <class Real>
void Solver<Real>::advance_polymer(const Stage<Real>& stage) {
  boundaries_.advance_outlet(stage);
  with_kernels<PolymerKernels, Real>(set_, [&](auto kernels) { kernels.advance(stage); });
}

/// Returns the global index of this rank's first cell that has blown up, or `nowhere`.
template <class Real>
std::int64_t Solver<Real>::advance_flow(const Stage<Real>& stage, const Planes<Real>& next) {
  boundaries_.fill_stretch_halos(work_);
  with_kernels<MomentumKernels, Real>(set_, [&](auto kernels) { kernels.advance(stage); });
  if (source_) add_source(next, stage.blend * stage.dt);
  boundaries_.write_outlet(next);
  boundaries_.impose_velocity(next);
  const std::int64_t runaway = with_kernels<MomentumKernels, Real>(set_, [&](auto kernels) {
    return kernels.find_runaway(stage.mesh, stage.next, runaway_speed);
  });
  poisson_.project(stage.mesh, stage.next);
  fill_halos(next);
  return runaway < 0 ? nowhere
                     : runaway + std::int64_t{slab_.first} * stage.mesh.ny * stage.mesh.nz;
}

template <class Real>
void Solver<Real>::add_source(const Planes<Real>& next, Real duration) const {
  const Real* source = source_->plane(0);
  for (Real *value = next.plane(0), *end = next.plane(slab_.cells + 1); value < end; ++value) {
    *value += duration * *source++;
  }
}

template <class Real>
void Solver<Real>::exchange(const Planes<Real>& planes) {
  const std::size_t bytes = halo * planes.view().x_stride * sizeof(Real);
  if (!boundaries_.has_inlet()) {
    neighbours_.receive(Side::upstream, planes.plane(-halo), bytes);
    neighbours_.send(Side::upstream, planes.plane(0), bytes);
  }
  if (!boundaries_.has_outlet()) {
    neighbours_.receive(Side::downstream, planes.plane(slab_.cells), bytes);
    neighbours_.send(Side::downstream, planes.plane(slab_.cells - halo), bytes);
  }
  neighbours_.wait();
}

template <class Real>
void Solver<Real>::fill_halos(const Planes<Real>& state) {
  boundaries_.fill_side_halos(state);
  boundaries_.fill_end_halos(state);
  exchange(state);
}

template <class Real>
void Solver<Real>::refresh_halos(double time) {
  boundaries_.set_time(time);
  fill_halos(state_);
}

template <class Real>
double Solver<Real>::resume(double time) {
  refresh_halos(time);
  std::copy(state_.plane(0), state_.plane(slab_.cells + 1), midway_.plane(0));
  boundaries_.impose_velocity(state_);
  poisson_.project(mesh(), state_.view());
  fill_halos(state_);

  double change = 0;
  for (const int variable : {u, v, w}) {
    const auto [nx, ny, nz] = extents(variable);
    for (int row = 0; row < nx * nz && variable < variable_count_; ++row) {
      const Real* before = midway_.row(variable, row / nz, row % nz);
      const Real* after = state_.row(variable, row / nz, row % nz);
      for (int j = 0; j < ny; ++j)
        change = std::max<double>(change, std::abs(after[j] - before[j]));
    }
  }
  neighbours_.reduce(&change, 1, MPI_DOUBLE, MPI_MAX);
  return change;
}

template class Solver<float>;
template class Solver<double>;

}  // namespace jet
