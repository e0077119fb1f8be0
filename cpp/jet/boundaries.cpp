#include "boundaries.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace jet {
namespace {

constexpr double slit_half_width = 0.5;

bool in_slit(double y) { return std::abs(y) < slit_half_width; }

/// The integral from 0 to y of the inlet profile 1.5 (1 - 4 y^2).
double flow_below(double y) {
  const double inside = std::clamp(y, -slit_half_width, slit_half_width);
  return 1.5 * inside - 2 * inside * inside * inside;
}

/// The Peterlin factor in steady shear solves f^2 (f - 1) = 2 (Wi du/dy)^2 / L^2.
double peterlin_in_shear(double shear, double extensibility) {
  const double angle = std::acosh(1 + 27 * shear * shear / extensibility) / 3;
  return (1 + 2 * std::cosh(angle)) / 3;
}

}  // namespace

template <class Real>
Boundaries<Real>::Boundaries(const Grid& grid, const Slab& slab, const Physics& physics,
                             int variable_count)
    : grid_(grid),
      slab_(slab),
      physics_(physics),
      variable_count_(variable_count),
      ny_(grid.y.cells()),
      nz_(grid.z.cells()),
      inflow_(variables, 1, ny_, 1),
      outlet_(static_cast<std::size_t>(nz_) * ny_) {
  if (is_jet()) develop_inflow();
}

// Steady shear: with g = (Wi/f) du/dy, Axx = 1 + 2 g^2, Axy = g, Ayy = Azz = 1.
template <class Real>
void Boundaries<Real>::develop_inflow() {
  const Axis& y = grid_.y;
  total_inflow_ = 2 * static_cast<Real>(physics_.entrainment) * grid_.x.length();
  for (int j = 0; j < ny_; ++j) {
    const double flow = flow_below(y.face(j + 1)) - flow_below(y.face(j));
    inflow_.row(u, 0, 0)[j] = static_cast<Real>(flow / y.width(j));
    total_inflow_ += inflow_.row(u, 0, 0)[j] * y.width(j);

    const double shear = -12 * y.centre(j) * physics_.weissenberg;
    const double g = shear / peterlin_in_shear(shear, physics_.extensibility);
    if (g == 0) continue;
    // A = m I + [[g^2, g], [g, -g^2]] has the eigenvalues m +- |g| sqrt(m), and det A = m.
    const double m = 1 + g * g, radius = std::abs(g) * std::sqrt(m);
    const double s = 0.5 * std::log(m), slope = (std::log(m + radius) - s) / radius;
    inflow_.row(log_xx, 0, 0)[j] = static_cast<Real>(s + slope * g * g);
    inflow_.row(log_xy, 0, 0)[j] = static_cast<Real>(slope * g);
    inflow_.row(log_yy, 0, 0)[j] = static_cast<Real>(s - slope * g * g);
  }
}

template <class Real>
void Boundaries<Real>::set_time(double time) {
  const double phase = 2 * std::numbers::pi * time / physics_.pulse_period;
  pulse_ = static_cast<Real>(physics_.pulse_amplitude * std::sin(phase));
}

// du/dt + c du/dx = 0
template <class Real>
void Boundaries<Real>::advance_outlet(const Stage<Real>& stage) {
  const int nx = slab_.cells;
  const auto pace = static_cast<Real>(physics_.outlet_speed / grid_.x.width(grid_.x.cells() - 1));
  for (int k = 0; k < nz_ && has_outlet(); ++k) {
    const Real *inner = stage.now.row(u, nx - 1, k), *outer = stage.now.row(u, nx, k);
    const Real* base = stage.base.row(u, nx, k);
    for (int j = 0; j < ny_; ++j) {
      outlet_[k * ny_ + j] = stage.combine(base[j], outer[j], pace * (inner[j] - outer[j]));
    }
  }
}

template <class Real>
void Boundaries<Real>::write_outlet(const Planes<Real>& state) const {
  for (int k = 0; k < nz_ && has_outlet(); ++k) {
    std::copy_n(outlet_.begin() + k * ny_, ny_, state.row(u, slab_.cells, k));
  }
}

template <class Real>
void Boundaries<Real>::impose_velocity(const Planes<Real>& state) const {
  const auto entrainment = static_cast<Real>(is_jet() ? physics_.entrainment : 0);
  double missing = total_inflow_;
  for (int k = 0; k < nz_; ++k) {
    for (int i = 0; i < slab_.cells; ++i) {
      Real* side = state.row(v, i, k);
      if (!grid_.y.periodic()) side[0] = entrainment;
      side[ny_] = grid_.y.periodic() ? side[0] : -entrainment;
    }
    if (has_inlet()) std::copy_n(inflow_.row(u, 0, 0), ny_, state.row(u, 0, k));
    const double share = grid_.z.width(k) / grid_.z.length();
    for (int j = 0; j < ny_ && has_outlet(); ++j) {
      missing -= state.row(u, slab_.cells, k)[j] * (grid_.y.face(j + 1) - grid_.y.face(j)) * share;
    }
  }
  const auto correction = static_cast<Real>(missing / grid_.y.length());
  for (int k = 0; k < nz_ && has_outlet(); ++k) {
    for (int j = 0; j < ny_; ++j) state.row(u, slab_.cells, k)[j] += correction;
  }
}

/// Free slip beside the jet, and no slip on walls.
template <class Real>
void Boundaries<Real>::fill_tangential_row(Real* row, Real wall_speed) const {
  row[-1] = is_jet() ? row[0] : -2 * wall_speed - row[0];
  row[ny_] = is_jet() ? row[ny_ - 1] : 2 * wall_speed - row[ny_ - 1];
}

/// Wraps around, or extrapolates into a wall.
template <class Real>
void Boundaries<Real>::fill_centred_row(Real* row) const {
  const bool wraps = grid_.y.periodic();
  for (int layer = 1; layer <= halo; ++layer) {
    const int top = ny_ - 1 + layer;
    row[-layer] = wraps ? row[ny_ - layer] : 2 * row[1 - layer] - row[2 - layer];
    row[top] = wraps ? row[layer - 1] : 2 * row[top - 1] - row[top - 2];
  }
}

template <class Real>
void Boundaries<Real>::fill_side_halos(const Planes<Real>& state) const {
  for (int variable = 0; variable < variable_count_; ++variable) {
    const bool tangential = variable == u || variable == w;
    // The halo of log A beside the jet is never written, and so stays at rest.
    if (!grid_.y.periodic() && !tangential && (is_jet() || variable == v)) continue;
    const auto wall = static_cast<Real>(variable == u ? physics_.wall_speed : 0);
    for (int i = 0; i <= slab_.cells; ++i) {
      for (int k = 0; k < nz_; ++k) {
        Real* row = state.row(variable, i, k);
        tangential && !grid_.y.periodic() ? fill_tangential_row(row, wall) : fill_centred_row(row);
      }
    }
  }
}

template <class Real>
void Boundaries<Real>::fill_inlet_row(int variable, const Real* inside, Real* outside) const {
  const Real *inflow = inflow_.row(u, 0, 0), *developed = inflow_.row(variable, 0, 0);
  if (variable == v || variable == w) {  // No slip, but for the pulse.
    const Real pulse = variable == v ? pulse_ : 0;
    for (int j = 0; j <= ny_; ++j) outside[j] = pulse * (inflow[j - 1] + inflow[j]) - inside[j];
    return;
  }
  // The channel's log A in the slit, and no gradient on the wall.
  for (int j = 0; j < ny_; ++j) outside[j] = in_slit(grid_.y.centre(j)) ? developed[j] : inside[j];
}

template <class Real>
void Boundaries<Real>::fill_end_halos(const Planes<Real>& state) const {
  const int last = slab_.cells - 1;
  for (int variable = v; variable < variable_count_; ++variable) {
    for (int k = 0; k < nz_; ++k) {
      if (has_inlet())
        fill_inlet_row(variable, state.row(variable, 0, k), state.row(variable, -1, k));
      for (int layer = 1; layer <= halo; ++layer) {
        if (has_inlet() && layer > 1) {
          std::copy_n(state.row(variable, -1, k), ny_ + 1, state.row(variable, -layer, k));
        }
        if (has_outlet()) {
          std::copy_n(state.row(variable, last, k), ny_ + 1, state.row(variable, last + layer, k));
        }
      }
    }
  }
}

template <class Real>
void Boundaries<Real>::fill_stretch_halos(const Planes<Real>& work) const {
  for (int c = 0; c < (variable_count_ == planar_variables ? 3 : 6); ++c) {
    const int variable = stretch + c;
    const bool shears_inlet = log_xx + c == log_xy || log_xx + c == log_xz;
    for (int k = 0; k < nz_; ++k) {
      // The shear stress on the inlet plane is that of the first cell. Mixing in the channel's own
      // turns the sustained chaos into a transient.
      if (has_inlet() && shears_inlet) {
        std::copy_n(work.row(variable, 0, k), ny_, work.row(variable, -1, k));
      }
      for (int i = -1; i <= slab_.cells && !is_jet(); ++i)
        fill_centred_row(work.row(variable, i, k));
    }
  }
}

template class Boundaries<float>;
template class Boundaries<double>;

}  // namespace jet
