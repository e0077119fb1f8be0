// The Oldroyd-B equation for log C = [[s + p, q], [q, s - p]].

#include <cmath>

#include "exponential.hpp"
#include "kernels.hpp"

namespace jet {
namespace {

template <class Real>
void split_diagonal(const Stage<Real> stage, int i) {
  const Real *xx = stage.now.row(log_xx, i), *yy = stage.now.row(log_yy, i);
  Real *s = stage.work.row(log_s, i), *p = stage.work.row(log_p, i);
#pragma omp simd
  for (int j = 0; j < stage.mesh.ny; ++j) {
    s[j] = Real(0.5) * (xx[j] + yy[j]);
    p[j] = Real(0.5) * (xx[j] - yy[j]);
  }
}

// With r^2 = p^2 + q^2, h = sinh(r)/r, a = du/dx, b and w the symmetric and antisymmetric parts
// of du/dy and dv/dx, and c = 2 (r coth r - 1)(a q - b p)/r^2:
//   C = exp(s) (cosh(r) I + h [[p, q], [q, -p]])
//   Ds/Dt = (exp(-s) cosh r - 1)/Wi
//   Dp/Dt =  2 w q + 2 a + c q - exp(-s) h p/Wi
//   Dq/Dt = -2 w p + 2 b - c p - exp(-s) h q/Wi
template <class Real>
void stretch_and_source(const Stage<Real> stage, int i) {
  const PlanesView<Real>&now = stage.now, &work = stage.work;
  const Real *s_row = work.row(log_s, i), *p_row = work.row(log_p, i), *q_row = now.row(log_xy, i);
  const Real *u_west = now.row(u, i), *u_east = now.row(u, i + 1);
  const Real *v_west = now.row(v, i - 1), *v_here = now.row(v, i), *v_east = now.row(v, i + 1);
  Real *c_xx = work.row(stretch_xx, i), *ds = work.row(rate_s, i);
  Real *c_xy = work.row(stretch_xy, i), *dq = work.row(rate_q, i);
  Real *c_yy = work.row(stretch_yy, i), *dp = work.row(rate_p, i);
  const Metric<Real> x = stage.mesh.x, y = stage.mesh.y;
  const Real across = x.inverse_width[i], to_west = x.inverse_gap[i],
             to_east = x.inverse_gap[i + 1];
  // Below this r^2 the closed forms cancel more than the series omit.
  constexpr Real small = sizeof(Real) == 4 ? 0.1 : 1e-3;
  constexpr Real half = 0.5, quarter = 0.25;

#pragma omp simd
  for (int j = 0; j < stage.mesh.ny; ++j) {
    const Real s = s_row[j], p = p_row[j], q = q_row[j];
    const Real r2 = p * p + q * q, r = std::sqrt(r2);
    const Real grown = exponential(r), volume = exponential(s);
    const Real shrunk = 1 / grown, cosh = half * (grown + shrunk), sinh = half * (grown - shrunk);
    const Real over_r2_sinh = 1 / (r2 < small ? 1 : r2 * sinh);
    const Real h = r2 < small
                       ? 1 + r2 * (Real(1. / 6) + r2 * (Real(1. / 120) + r2 * Real(1. / 5040)))
                       : r * sinh * sinh * over_r2_sinh;
    const Real langevin_over_r =
        r2 < small
            ? Real(1. / 3) - r2 * (Real(1. / 45) - r2 * (Real(2. / 945) - r2 * Real(1. / 4725)))
            : (r * cosh - sinh) * over_r2_sinh;
    c_xx[j] = volume * (cosh + h * p) - 1;
    c_xy[j] = volume * h * q;
    c_yy[j] = volume * (cosh - h * p) - 1;

    const Real u_here = u_west[j] + u_east[j], v_mid = v_here[j] + v_here[j + 1];
    const Real du_dy = quarter * ((u_west[j + 1] + u_east[j + 1] - u_here) * y.inverse_gap[j + 1] +
                                  (u_here - (u_west[j - 1] + u_east[j - 1])) * y.inverse_gap[j]);
    const Real dv_dx = quarter * ((v_east[j] + v_east[j + 1] - v_mid) * to_east +
                                  (v_mid - (v_west[j] + v_west[j + 1])) * to_west);
    const Real a = (u_east[j] - u_west[j]) * across, b = half * (du_dy + dv_dx);
    const Real turn = (du_dy - dv_dx) + 2 * langevin_over_r * (a * q - b * p);  // 2 w + c
    const Real relaxation = stage.relaxation_rate / volume;
    ds[j] = relaxation * cosh - stage.relaxation_rate;
    dp[j] = turn * q + 2 * a - relaxation * h * p;
    dq[j] = -turn * p + 2 * b - relaxation * h * q;
  }
}

/// The classical WENO5 value on the downwind face of a cell, from the four differences around it.
template <class Real>
[[gnu::always_inline]] inline Real weno_increment(Real d0, Real d1, Real d2, Real d3) {
  // Smoothness indicators and epsilon are all four times the usual, which cancels in the weights.
  constexpr Real epsilon = 4e-4, curvature = 13. / 3;
  const auto roughness = [](Real second, Real first) {
    const Real beta = curvature * second * second + (first * first + epsilon);
    return beta * beta;
  };
  const Real b0 = roughness(d1 - d0, 3 * d1 - d0);
  const Real b1 = roughness(d2 - d1, d1 + d2);
  const Real b2 = roughness(d3 - d2, 3 * d2 - d3);
  // The weights (1, 6, 3)/b over a common denominator, to divide once.
  const Real w0 = b1 * b2, w1 = 6 * b0 * b2, w2 = 3 * b0 * b1;
  return (w0 * (5 * d1 - 2 * d0) + w1 * (d1 + 2 * d2) + w2 * (4 * d2 - d3)) / (6 * (w0 + w1 + w2));
}

/// The upwind flux through the faces between `cell[j - stride]` and `cell[j]`.
template <class Real>
void upwind_flux(const Real* cell, std::ptrdiff_t stride, const Real* velocity, int faces,
                 Real* flux) {
#pragma omp simd
  for (int j = 0; j < faces; ++j) {
    const Real m3 = cell[j - 3 * stride], m2 = cell[j - 2 * stride], m1 = cell[j - stride];
    const Real p0 = cell[j], p1 = cell[j + stride], p2 = cell[j + 2 * stride];
    const bool forward = velocity[j] >= 0;
    const Real a = forward ? m3 : p2, b = forward ? m2 : p1, c = forward ? m1 : p0;
    const Real d = forward ? p0 : m1, e = forward ? p1 : m2;
    flux[j] = velocity[j] * (c + weno_increment(b - a, c - b, d - c, e - d));
  }
}

/// Subtracts div(u f) from the rate of f.
template <class Real>
void advect(const Stage<Real> s, const PlanesView<Real> planes, int f, int rate) {
  const int ny = s.mesh.ny;
  Real* sides = s.work.row(flux_y, 0);
  for (int i = -1; i < s.mesh.nx; ++i) {
    const Real* west = s.work.row(flux_x, i & 1);
    Real* east = s.work.row(flux_x, (i + 1) & 1);
    upwind_flux(planes.row(f, i + 1), planes.x_stride, s.now.row(u, i + 1), ny, east);
    if (i < 0) continue;

    upwind_flux(planes.row(f, i) + 1, 1, s.now.row(v, i) + 1, ny, sides + 1);
    sides[0] = sides[ny] = 0;  // Fluid enters through the sides with log C = 0.

    Real* total = s.work.row(rate, i);
    const Real across = s.mesh.x.inverse_width[i];
#pragma omp simd
    for (int j = 0; j < ny; ++j) {
      total[j] -=
          (east[j] - west[j]) * across + (sides[j + 1] - sides[j]) * s.mesh.y.inverse_width[j];
    }
  }
}

/// Advances one component of log C at the rate `first` + sign * `second`.
template <class Real>
void update(const Stage<Real> s, int i, int component, int first, Real sign, int second) {
  const Real *base = s.base.row(component, i), *now = s.now.row(component, i);
  const Real *a = s.work.row(first, i), *b = s.work.row(second, i);
  Real* next = s.next.row(component, i);
#pragma omp simd
  for (int j = 0; j < s.mesh.ny; ++j) next[j] = s.combine(base[j], now[j], a[j] + sign * b[j]);
}

}  // namespace

template <InstructionSet Set, class Real>
void PolymerKernels<Set, Real>::advance(const Stage<Real>& stage) {
  const int nx = stage.mesh.nx;
  for (int i = -halo; i < nx + halo; ++i) split_diagonal(stage, i);
  for (int i = -1; i <= nx; ++i) stretch_and_source(stage, i);
  // WENO is nonlinear, so advecting xx and yy in place of s and p would be another scheme.
  advect(stage, stage.work, log_s, rate_s);
  advect(stage, stage.work, log_p, rate_p);
  advect(stage, stage.now, log_xy, rate_q);
  for (int i = 0; i < nx; ++i) {
    update<Real>(stage, i, log_xx, rate_s, 1, rate_p);
    update<Real>(stage, i, log_yy, rate_s, -1, rate_p);
    update<Real>(stage, i, log_xy, rate_q, 0, rate_q);
  }
}

template struct PolymerKernels<InstructionSet::PODLEAP_TARGET, float>;
template struct PolymerKernels<InstructionSet::PODLEAP_TARGET, double>;

}  // namespace jet
