// The constitutive equation for log A, where A = f C and f = (L^2 - 3)/(L^2 - tr C):
//   DC/Dt = (grad u) C + C (grad u)^T - (A - I)/Wi

#include <cmath>

#include "exponential.hpp"
#include "jacobi.hpp"
#include "kernels.hpp"
#include "stencil.hpp"

namespace jet {
namespace {

using podleap::numerics::Eigensystems;

/// The whole plane, halos included.
template <class Real>
void split_diagonal(const Stage<Real>& stage, int i) {
  const Real *xx = stage.now.row(log_xx, i, 0), *yy = stage.now.row(log_yy, i, 0);
  Real *s = stage.work.row(log_s, i, 0), *p = stage.work.row(log_p, i, 0);
  const std::ptrdiff_t end = stage.now.variable_stride - halo;
#pragma omp simd
  for (std::ptrdiff_t j = -halo; j < end; ++j) {
    s[j] = Real(0.5) * (xx[j] + yy[j]);
    p[j] = Real(0.5) * (xx[j] - yy[j]);
  }
}

// Planar Oldroyd-B has a closed form, for log C = [[s + p, q], [q, s - p]].
// With r^2 = p^2 + q^2, h = sinh(r)/r, a = du/dx, b and w the symmetric and antisymmetric parts
// of du/dy and dv/dx, and c = 2 (r coth r - 1)(a q - b p)/r^2:
//   C = exp(s) (cosh(r) I + h [[p, q], [q, -p]])
//   Ds/Dt = (exp(-s) cosh r - 1)/Wi
//   Dp/Dt =  2 w q + 2 a + c q - exp(-s) h p/Wi
//   Dq/Dt = -2 w p + 2 b - c p - exp(-s) h q/Wi
template <class Real>
void planar_source(const Stage<Real> stage, int i) {
  const PlanesView<Real>&work = stage.work, &scratch = stage.scratch;
  const Stencil<Real> stencil(stage, i, 0);
  const Real *s_row = work.row(log_s, i, 0), *p_row = work.row(log_p, i, 0);
  const Real* q_row = stage.now.row(log_xy, i, 0);
  Real *c_xx = work.row(stretch, i, 0), *ds = scratch.row(rate, 0, 0);
  Real *c_xy = work.row(stretch + 1, i, 0), *dq = scratch.row(rate + 1, 0, 0);
  Real *c_yy = work.row(stretch + 2, i, 0), *dp = scratch.row(rate + 2, 0, 0);
  // Below this r^2 the closed forms cancel more than the series omit.
  constexpr Real small = sizeof(Real) == 4 ? 0.1 : 1e-3;
  constexpr Real half = 0.5;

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

    const Real du_dy = stencil.template gradient<0, 1>(j);
    const Real dv_dx = stencil.template gradient<1, 0>(j);
    const Real a = stencil.template gradient<0, 0>(j), b = half * (du_dy + dv_dx);
    const Real turn = (du_dy - dv_dx) + 2 * langevin_over_r * (a * q - b * p);  // 2 w + c
    const Real relaxation = stage.relaxation_rate / volume;
    ds[j] = relaxation * cosh - stage.relaxation_rate;
    dp[j] = turn * q + 2 * a - relaxation * h * p;
    dq[j] = -turn * p + 2 * b - relaxation * h * q;
  }
}

template <class Real>
struct Matrix {
  Real at[3][3];
};

/// left^T right
template <class Real>
[[gnu::always_inline]] inline Matrix<Real> inner(const Matrix<Real>& left,
                                                 const Matrix<Real>& right) {
  Matrix<Real> product;
#pragma GCC unroll 9
  for (int entry = 0; entry < 9; ++entry) {
    const int a = entry / 3, b = entry % 3;
    product.at[a][b] = left.at[0][a] * right.at[0][b] + left.at[1][a] * right.at[1][b] +
                       left.at[2][a] * right.at[2][b];
  }
  return product;
}

/// d/(exp(d) - 1), for d = log(first/second).
template <class Real>
[[gnu::always_inline]] inline Real bernoulli(Real d, Real first, Real second) {
  const Real d2 = d * d;
  const bool close = d2 < Real(sizeof(Real) == 4 ? 0.25 : 0.01);
  const Real series =
      1 - d / 2 + d2 * (Real(1. / 12) - d2 * (Real(1. / 720) - d2 * Real(1. / 30240)));
  const Real exact = d * second / (close ? 1 : first - second);
  return close ? series : exact;
}

// In the frame of the eigenvalues a_m = exp(l_m) of A, with g the velocity gradient there:
//   D(log C)_mm/Dt = 2 g_mm - f (1 - 1/a_m)/Wi
//   D(log C)_mn/Dt = g_mn B(d) + g_nm B(-d), with d = l_m - l_n and B(d) = d/(exp(d) - 1)
//   D(log f)/Dt    = sum of a_m D(log C)_mm/Dt, over L^2 - 3
template <class Real>
[[gnu::always_inline]] inline Matrix<Real> rates_in_frame(const Stage<Real>& stage,
                                                          const Matrix<Real>& g, const Real (&l)[3],
                                                          const Real (&a)[3]) {
  const Real bound = stage.inverse_extensibility, excess = (a[0] + a[1] + a[2] - 3) * bound;
  const Real relaxation = (1 + excess) * stage.relaxation_rate;
  Matrix<Real> rates;
  Real growth = 0;
#pragma GCC unroll 3
  for (int m = 0; m < 3; ++m) {
    const int n = (m + 1) % 3;
    rates.at[m][m] = 2 * g.at[m][m] - relaxation * (1 - 1 / a[m]);
    rates.at[m][n] = rates.at[n][m] =
        (g.at[m][n] + g.at[n][m]) * bernoulli(l[m] - l[n], a[m], a[n]) + g.at[n][m] * (l[m] - l[n]);
    growth += a[m] * rates.at[m][m];
  }
  // Near full extension f settles faster than a step. Slowing it to one step is stable, errs at
  // second order, and keeps its equilibrium.
  const Real stiffness = stage.dt * excess * relaxation;
  growth *= bound / ((1 - 3 * bound) * std::sqrt(1 + stiffness * stiffness));
#pragma GCC unroll 3
  for (int m = 0; m < 3; ++m) rates.at[m][m] += growth;
  return rates;
}

template <class Real>
[[gnu::always_inline]] inline void source_of_cell(const Stage<Real>& stage, const Stencil<Real>& s,
                                                  const Eigensystems<Real>& eigen, int i, int k,
                                                  int j, int n) {
  Matrix<Real> frame, transposed, stretched;
  Real l[3], a[3];
#pragma GCC unroll 3
  for (int m = 0; m < 3; ++m) {
    l[m] = eigen.tensor[component[m][m]][n];
    a[m] = exponential(l[m]);
#pragma GCC unroll 3
    for (int row = 0; row < 3; ++row) {
      frame.at[row][m] = transposed.at[m][row] = eigen.vectors[row][m][n];
      stretched.at[m][row] = (a[m] - 1) * frame.at[row][m];
    }
  }
  // clang-format off
  const Matrix<Real> gradient_transposed{{
      {s.template gradient<0, 0>(j), s.template gradient<1, 0>(j), s.template gradient<2, 0>(j)},
      {s.template gradient<0, 1>(j), s.template gradient<1, 1>(j), s.template gradient<2, 1>(j)},
      {s.template gradient<0, 2>(j), s.template gradient<1, 2>(j), s.template gradient<2, 2>(j)}}};
  // clang-format on
  const Matrix<Real> g = inner(frame, inner(gradient_transposed, frame));
  Matrix<Real> rates = inner(transposed, inner(rates_in_frame(stage, g, l, a), transposed));
  const Matrix<Real> extra = inner(transposed, stretched);
  const Real xx = rates.at[0][0], yy = rates.at[1][1];
  rates.at[0][0] = (xx + yy) / 2;
  rates.at[1][1] = (xx - yy) / 2;
#pragma GCC unroll 9
  for (int entry = 0; entry < 9; ++entry) {
    const int row = entry / 3, column = entry % 3;
    if (row > column) continue;
    stage.work.row(stretch + component[row][column], i, k)[j] = extra.at[row][column];
    stage.scratch.row(rate + component[row][column], 0, k)[j] = rates.at[row][column];
  }
}

template <class Real>
void general_source(const Stage<Real> stage, int i, int k) {
  const Stencil<Real> stencil(stage, i, k);
  Eigensystems<Real> eigen;
  for (int first = 0; first < stage.mesh.ny; first += eigen.most) {
    const int count = stage.mesh.ny - first < eigen.most ? stage.mesh.ny - first : eigen.most;
    for (int c = 0; c < 6; ++c) {
      const Real* row = stage.now.row(log_xx + c, i, k) + first;
#pragma omp simd
      for (int n = 0; n < count; ++n) eigen.tensor[c][n] = row[n];
    }
    podleap::numerics::diagonalise(eigen, count);
#pragma omp simd
    for (int n = 0; n < count; ++n) source_of_cell(stage, stencil, eigen, i, k, first + n, n);
  }
}

template <class Real>
void update(const Stage<Real> s, int i, int k) {
  for (int c = 0; c < s.mesh.components(); ++c) {
    const Real *base = s.base.row(log_xx + c, i, k), *now = s.now.row(log_xx + c, i, k);
    // xx is s + p, and yy is s - p.
    const Real *own = s.scratch.row(rate + (c == 2 ? 0 : c), 0, k),
               *p = s.scratch.row(rate + 2, 0, k);
    const Real sign = c == 0 ? 1 : c == 2 ? -1 : 0;
    Real* next = s.next.row(log_xx + c, i, k);
#pragma omp simd
    for (int j = 0; j < s.mesh.ny; ++j) next[j] = s.combine(base[j], now[j], own[j] + sign * p[j]);
  }
}

}  // namespace

template <InstructionSet Set, class Real>
void PolymerKernels<Set, Real>::advance(const Stage<Real>& stage) {
  const int nx = stage.mesh.nx, nz = stage.mesh.nz;
  for (int i = -halo; i < halo - 1; ++i) split_diagonal(stage, i);
  // Plane by plane, so that rates and fluxes stay in the cache.
  for (int i = -1; i <= nx; ++i) {
    if (i < nx) split_diagonal(stage, i + halo);
    for (int k = 0; k < nz; ++k) {
      stage.mesh.planar ? planar_source(stage, i) : general_source(stage, i, k);
    }
    if (i < nx) AdvectionKernels<Set, Real>::advect(stage, i);
    for (int k = 0; k < nz && i >= 0 && i < nx; ++k) update(stage, i, k);
  }
}

template struct PolymerKernels<InstructionSet::PODLEAP_TARGET, float>;
template struct PolymerKernels<InstructionSet::PODLEAP_TARGET, double>;

}  // namespace jet
