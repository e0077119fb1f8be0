#include "solver.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace jet {
namespace {

constexpr int span_cells = 1;
constexpr double slit_half_width = 0.5;

bool in_slit(double y) { return std::abs(y) < slit_half_width; }

/// The integral from 0 to y of the inlet profile 1.5 (1 - 4 y^2).
double flow_below(double y) {
  const double inside = std::clamp(y, -slit_half_width, slit_half_width);
  return 1.5 * inside - 2 * inside * inside * inside;
}

}  // namespace

template <class Real>
Solver<Real>::Solver(const Axis& x, const Axis& y, const Physics& physics, MPI_Comm comm)
    : x_(x),
      y_(y),
      physics_(physics),
      neighbours_(comm),
      slab_(slab_of(x, neighbours_.rank(), neighbours_.ranks())),
      x_metric_(x, slab_.first, slab_.cells),
      y_metric_(y, 0, y.cells()),
      state_(state_variables, slab_.cells, y.cells(), span_cells),
      midway_(state_variables, slab_.cells, y.cells(), span_cells),
      work_(work_variables, slab_.cells, y.cells(), span_cells),
      inflow_(state_variables, 1, y.cells(), span_cells),
      poisson_(x, y, slab_, neighbours_),
      outlet_(y.cells()) {
  develop_inflow();
}

// Steady channel flow: with g = Wi du/dy, Cxx = 1 + 2 g^2, Cxy = g, Cyy = 1.
template <class Real>
void Solver<Real>::develop_inflow() {
  total_inflow_ = 2 * static_cast<Real>(physics_.entrainment) * x_.length();
  for (int j = 0; j < y_.cells(); ++j) {
    const double flow = flow_below(y_.face(j + 1)) - flow_below(y_.face(j));
    inflow_.row(u, 0)[j] = static_cast<Real>(flow / y_.width(j));
    total_inflow_ += inflow_.row(u, 0)[j] * y_.width(j);

    const double g = -12 * y_.centre(j) * physics_.weissenberg;
    if (g == 0) continue;
    // C = m I + [[g^2, g], [g, -g^2]] has the eigenvalues m +- |g| sqrt(m), and det C = m.
    const double m = 1 + g * g, radius = std::abs(g) * std::sqrt(m);
    const double s = 0.5 * std::log(m), slope = (std::log(m + radius) - s) / radius;
    inflow_.row(log_xx, 0)[j] = static_cast<Real>(s + slope * g * g);
    inflow_.row(log_xy, 0)[j] = static_cast<Real>(slope * g);
    inflow_.row(log_yy, 0)[j] = static_cast<Real>(s - slope * g * g);
  }
}

template <class Real>
Mesh<Real> Solver<Real>::mesh() const {
  return {.nx = slab_.cells, .ny = y_.cells(), .x = x_metric_.view(), .y = y_metric_.view()};
}

template <class Real>
std::array<int, 2> Solver<Real>::extents(int variable) const {
  return {slab_.cells + (variable == u && slab_.at_outlet ? 1 : 0),
          y_.cells() + (variable == v ? 1 : 0)};
}

template <class Real>
void Solver<Real>::set_time(double time) {
  const double phase = 2 * std::numbers::pi * time / physics_.pulse_period;
  pulse_ = static_cast<Real>(physics_.pulse_amplitude * std::sin(phase));
}

template <class Real>
void Solver<Real>::step(double time, double dt) {
  set_time(time + dt);  // Both stages end there.
  advance(state_, midway_, dt, 1);
  advance(midway_, state_, dt, 0.5);
}

template <class Real>
void Solver<Real>::advance(const Planes<Real>& now, const Planes<Real>& next, double dt,
                           double blend) {
  const double beta = physics_.viscosity_ratio;
  const Stage<Real> stage{
      .mesh = mesh(),
      .base = state_.view(),
      .now = now.view(),
      .next = next.view(),
      .work = work_.view(),
      .dt = static_cast<Real>(dt),
      .blend = static_cast<Real>(blend),
      .viscosity = static_cast<Real>(beta / physics_.reynolds),
      .modulus = static_cast<Real>((1 - beta) / (physics_.reynolds * physics_.weissenberg)),
      .relaxation_rate = static_cast<Real>(1 / physics_.weissenberg)};
  const int nx = slab_.cells;

  // du/dt + c du/dx = 0 at the outlet; computed first because the kernels overwrite the base.
  if (slab_.at_outlet) {
    const auto rate = static_cast<Real>(physics_.outlet_speed / x_.width(x_.cells() - 1));
    const Real *inner = now.row(u, nx - 1), *outer = now.row(u, nx), *base = state_.row(u, nx);
    for (int j = 0; j < y_.cells(); ++j) {
      outlet_[j] = stage.combine(base[j], outer[j], rate * (inner[j] - outer[j]));
    }
  }
  with_kernels<PolymerKernels, Real>(set_, [&](auto kernels) { kernels.advance(stage); });
  // The shear stress on the inlet plane is that of the first cell. Mixing in the channel's own
  // turns the sustained chaos into a transient.
  if (slab_.at_inlet) std::copy_n(work_.row(stretch_xy, 0), y_.cells(), work_.row(stretch_xy, -1));
  with_kernels<MomentumKernels, Real>(set_, [&](auto kernels) { kernels.advance(stage); });
  if (slab_.at_outlet) std::ranges::copy(outlet_, next.row(u, nx));
  project(next);
}

template <class Real>
void Solver<Real>::project(const Planes<Real>& state) {
  impose_boundary_velocity(state);
  poisson_.project(set_, mesh(), state.view());
  fill_halos(state);
}

template <class Real>
void Solver<Real>::impose_boundary_velocity(const Planes<Real>& state) {
  const int ny = y_.cells();
  for (int i = 0; i < slab_.cells; ++i) {
    state.row(v, i)[0] = static_cast<Real>(physics_.entrainment);
    state.row(v, i)[ny] = static_cast<Real>(-physics_.entrainment);
  }
  if (slab_.at_inlet) std::copy_n(inflow_.row(u, 0), ny, state.row(u, 0));
  if (slab_.at_outlet) {
    Real* outlet = state.row(u, slab_.cells);
    double missing = total_inflow_;
    for (int j = 0; j < ny; ++j) missing -= outlet[j] * (y_.face(j + 1) - y_.face(j));
    const auto correction = static_cast<Real>(missing / y_.length());
    for (int j = 0; j < ny; ++j) outlet[j] += correction;
  }
}

template <class Real>
void Solver<Real>::fill_halos(const Planes<Real>& state) {
  const int nx = slab_.cells, ny = y_.cells();
  // Free slip on the sides. The halo of log C there is never written, and so stays at C = I.
  for (int i = 0; i <= nx; ++i) {
    Real* along = state.row(u, i);
    along[-1] = along[0];
    along[ny] = along[ny - 1];
  }

  const std::size_t bytes = halo * state.view().x_stride * sizeof(Real);
  neighbours_.receive(Side::upstream, state.plane(-halo), bytes);
  neighbours_.receive(Side::downstream, state.plane(nx), bytes);
  neighbours_.send(Side::upstream, state.plane(0), bytes);
  neighbours_.send(Side::downstream, state.plane(nx - halo), bytes);

  for (int layer = 1; layer <= halo; ++layer) {
    for (int variable = v; variable < state_variables; ++variable) {
      const int count = extents(variable)[1];
      if (slab_.at_outlet) {
        std::copy_n(state.row(variable, nx - 1), count, state.row(variable, nx - 1 + layer));
      }
      if (!slab_.at_inlet) continue;
      const Real *inside = state.row(variable, 0), *developed = inflow_.row(variable, 0);
      Real* outside = state.row(variable, -layer);
      const Real* inflow = inflow_.row(u, 0);
      for (int j = 0; j < count; ++j) {
        if (variable == v) {  // No slip, but for the pulse.
          outside[j] = pulse_ * (inflow[j - 1] + inflow[j]) - inside[j];
        } else {  // The channel's log C in the slit, and no gradient on the wall.
          outside[j] = in_slit(y_.centre(j)) ? developed[j] : inside[j];
        }
      }
    }
  }
  neighbours_.wait();
}

template <class Real>
void Solver<Real>::refresh_halos(double time) {
  set_time(time);
  fill_halos(state_);
}

template <class Real>
double Solver<Real>::resume(double time) {
  refresh_halos(time);
  std::copy(state_.plane(0), state_.plane(slab_.cells + 1), midway_.plane(0));
  project(state_);

  double change = 0;
  for (const int variable : {u, v}) {
    const auto [nx, ny] = extents(variable);
    for (int i = 0; i < nx; ++i) {
      const Real *before = midway_.row(variable, i), *after = state_.row(variable, i);
      for (int j = 0; j < ny; ++j)
        change = std::max<double>(change, std::abs(after[j] - before[j]));
    }
  }
  MPI_Allreduce(MPI_IN_PLACE, &change, 1, MPI_DOUBLE, MPI_MAX, neighbours_.comm());
  return change;
}

template class Solver<float>;
template class Solver<double>;

}  // namespace jet
