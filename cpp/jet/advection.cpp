// The polymer's advection, in flux form.

#include "kernels.hpp"

namespace jet {
namespace {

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

/// The upwind flux through the faces between the rows `row(-1)` and `row(0)`.
template <class Real, class Row>
[[gnu::always_inline]] inline void upwind_flux(const Row& row, const Real* velocity, int faces,
                                               Real* flux) {
  const Real *m3 = row(-3), *m2 = row(-2), *m1 = row(-1), *p0 = row(0), *p1 = row(1), *p2 = row(2);
#pragma omp simd
  for (int j = 0; j < faces; ++j) {
    const Real l3 = m3[j], l2 = m2[j], l1 = m1[j], r0 = p0[j], r1 = p1[j], r2 = p2[j];
    const bool forward = velocity[j] >= 0;
    const Real a = forward ? l3 : r2, b = forward ? l2 : r1, c = forward ? l1 : r0;
    const Real d = forward ? r0 : l1, e = forward ? r1 : l2;
    flux[j] = velocity[j] * (c + weno_increment(b - a, c - b, d - c, e - d));
  }
}

template <class Real>
[[gnu::always_inline]] inline void subtract_difference(const Real* lower, const Real* upper,
                                                       Real inverse_width, int count, Real* total) {
#pragma omp simd
  for (int j = 0; j < count; ++j) total[j] -= (upper[j] - lower[j]) * inverse_width;
}

template <class Real>
void advect_component(const Stage<Real>& s, const PlanesView<Real> planes, int f, int c, int i) {
  const Mesh<Real> mesh = s.mesh;
  const int ny = mesh.ny;
  for (int k = 0; k < mesh.nz; ++k) {
    upwind_flux([&](int n) { return planes.row(f, i + 1 + n, k); }, s.now.row(u, i + 1, k), ny,
                s.scratch.row(flux_x + c, (i + 1) & 1, k));
    if (i < 0) continue;
    Real* sides = s.scratch.row(flux_y, 0, k);
    upwind_flux([&](int n) { return planes.row(f, i, k) + 1 + n; }, s.now.row(v, i, k) + 1, ny,
                sides + 1);
    // Nothing crosses a wall, and the jet entrains fluid with log A = 0.
    sides[0] = sides[ny] = mesh.periodic_y ? sides[ny] : 0;
    if (mesh.nz == 1) continue;
    upwind_flux([&](int n) { return planes.row(f, i, mesh.wrap(k + n)); }, s.now.row(w, i, k), ny,
                s.scratch.row(flux_z, 0, k));
  }
  for (int k = 0; k < mesh.nz && i >= 0; ++k) {
    Real* total = s.scratch.row(rate + c, 0, k);
    const Real *sides = s.scratch.row(flux_y, 0, k), *up = mesh.metric[1].inverse_width;
#pragma omp simd
    for (int j = 0; j < ny; ++j) total[j] -= (sides[j + 1] - sides[j]) * up[j];
    subtract_difference(s.scratch.row(flux_x + c, i & 1, k),
                        s.scratch.row(flux_x + c, (i + 1) & 1, k), mesh.metric[0].inverse_width[i],
                        ny, total);
    if (mesh.nz == 1) continue;
    subtract_difference(s.scratch.row(flux_z, 0, k), s.scratch.row(flux_z, 0, mesh.wrap(k + 1)),
                        mesh.metric[2].inverse_width[k], ny, total);
  }
}

}  // namespace

template <InstructionSet Set, class Real>
void AdvectionKernels<Set, Real>::advect(const Stage<Real>& stage, int i) {
  // WENO is nonlinear, so advecting xx and yy in place of s and p would be another scheme.
  for (int c = 0; c < stage.mesh.components(); ++c) {
    const bool split = c == 0 || c == 2;
    advect_component(stage, split ? stage.work : stage.now, split ? log_s + c / 2 : log_xx + c, c,
                     i);
  }
}

template struct AdvectionKernels<InstructionSet::PODLEAP_TARGET, float>;
template struct AdvectionKernels<InstructionSet::PODLEAP_TARGET, double>;

}  // namespace jet
