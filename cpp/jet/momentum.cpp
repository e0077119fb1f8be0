#include "kernels.hpp"

namespace jet {
namespace {

template <class Real>
[[gnu::always_inline]] inline Real square(Real value) {
  return value * value;
}

/// The mean of the four cells around the corner below cell j, between two rows.
template <class Real>
[[gnu::always_inline]] inline Real at_corner(const Real* west, const Real* east, int j) {
  return Real(0.25) * ((west[j - 1] + west[j]) + (east[j - 1] + east[j]));
}

/// u v at the corner below u(j), between two rows of v.
template <class Real>
[[gnu::always_inline]] inline Real corner_flux(const Real* along, const Real* west,
                                               const Real* east, int j) {
  return Real(0.25) * (along[j - 1] + along[j]) * (west[j] + east[j]);
}

// du/dt = d/dx (-u u + nu du/dx + G Cxx) + d/dy (-u v + nu du/dy + G Cxy)
template <class Real>
void advance_u(const Stage<Real> s, int i) {
  const Real *west = s.now.row(u, i - 1), *here = s.now.row(u, i), *east = s.now.row(u, i + 1);
  const Real *v_west = s.now.row(v, i - 1), *v_east = s.now.row(v, i);
  const Real *xx_west = s.work.row(stretch_xx, i - 1), *xx_east = s.work.row(stretch_xx, i);
  const Real *xy_west = s.work.row(stretch_xy, i - 1), *xy_east = s.work.row(stretch_xy, i);
  const Real* base = s.base.row(u, i);
  Real* next = s.next.row(u, i);
  const Metric<Real> y = s.mesh.y;
  const Real to_west = s.mesh.x.inverse_width[i - 1], to_east = s.mesh.x.inverse_width[i];
  const Real across = s.mesh.x.inverse_gap[i];
#pragma omp simd
  for (int j = 0; j < s.mesh.ny; ++j) {
    const Real x_flux =
        Real(0.25) * (square(west[j] + here[j]) - square(here[j] + east[j])) +
        s.viscosity * ((east[j] - here[j]) * to_east - (here[j] - west[j]) * to_west) +
        s.modulus * (xx_east[j] - xx_west[j]);
    const Real y_flux =
        corner_flux(here, v_west, v_east, j) - corner_flux(here, v_west, v_east, j + 1) +
        s.viscosity * ((here[j + 1] - here[j]) * y.inverse_gap[j + 1] -
                       (here[j] - here[j - 1]) * y.inverse_gap[j]) +
        s.modulus * (at_corner(xy_west, xy_east, j + 1) - at_corner(xy_west, xy_east, j));
    next[j] = s.combine(base[j], here[j], x_flux * across + y_flux * y.inverse_width[j]);
  }
}

// dv/dt = d/dx (-u v + nu dv/dx + G Cxy) + d/dy (-v v + nu dv/dy + G Cyy)
template <class Real>
void advance_v(const Stage<Real> s, int i) {
  const Real *west = s.now.row(v, i - 1), *here = s.now.row(v, i), *east = s.now.row(v, i + 1);
  const Real *u_west = s.now.row(u, i), *u_east = s.now.row(u, i + 1);
  const Real *xy_west = s.work.row(stretch_xy, i - 1), *xy = s.work.row(stretch_xy, i);
  const Real *xy_east = s.work.row(stretch_xy, i + 1), *yy = s.work.row(stretch_yy, i);
  const Real* base = s.base.row(v, i);
  Real* next = s.next.row(v, i);
  const Metric<Real> y = s.mesh.y;
  const Real to_west = s.mesh.x.inverse_gap[i], to_east = s.mesh.x.inverse_gap[i + 1];
  const Real across = s.mesh.x.inverse_width[i];
#pragma omp simd
  for (int j = 0; j < s.mesh.ny; ++j) {
    const Real x_flux =
        corner_flux(u_west, west, here, j) - corner_flux(u_east, here, east, j) +
        s.viscosity * ((east[j] - here[j]) * to_east - (here[j] - west[j]) * to_west) +
        s.modulus * (at_corner(xy, xy_east, j) - at_corner(xy_west, xy, j));
    const Real y_flux =
        Real(0.25) * (square(here[j - 1] + here[j]) - square(here[j] + here[j + 1])) +
        s.viscosity * ((here[j + 1] - here[j]) * y.inverse_width[j] -
                       (here[j] - here[j - 1]) * y.inverse_width[j - 1]) +
        s.modulus * (yy[j] - yy[j - 1]);
    next[j] = s.combine(base[j], here[j], x_flux * across + y_flux * y.inverse_gap[j]);
  }
}

}  // namespace

template <InstructionSet Set, class Real>
void MomentumKernels<Set, Real>::advance(const Stage<Real>& stage) {
  // Face nx belongs to the next rank. Computing it here too saves a message before the divergence.
  for (int i = 0; i <= stage.mesh.nx; ++i) {
    advance_u(stage, i);
    if (i < stage.mesh.nx) advance_v(stage, i);
  }
}

template struct MomentumKernels<InstructionSet::PODLEAP_TARGET, float>;
template struct MomentumKernels<InstructionSet::PODLEAP_TARGET, double>;

}  // namespace jet
