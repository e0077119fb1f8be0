#pragma once

// The loops over cells. Each is compiled once per instruction set.

#include <cstdint>

#include "grid.hpp"
#include "planes.hpp"
#include "podleap/instruction_set.hpp"

namespace jet {

using podleap::InstructionSet;

/// u(i, j) sits on the upstream face of cell (i, j), v(i, j) on its lower face, log C at its
/// centre.
enum Variable : std::uint8_t { u, v, log_xx, log_xy, log_yy, state_variables };

/// C - I; s and p of log C = [[s + p, q], [q, s - p]]; the rates of s, p and q; rows for fluxes.
enum Work : std::uint8_t {
  stretch_xx,
  stretch_xy,
  stretch_yy,
  log_s,
  log_p,
  rate_s,
  rate_p,
  rate_q,
  flux_x,
  flux_y,
  work_variables
};

template <class Real>
struct Mesh {
  int nx;
  int ny;
  Metric<Real> x;
  Metric<Real> y;
};

/// One Runge-Kutta stage: next = (1 - blend) base + blend (now + dt f(now)). `next` may be `base`.
template <class Real>
struct Stage {
  Mesh<Real> mesh;
  PlanesView<Real> base;
  PlanesView<Real> now;
  PlanesView<Real> next;
  PlanesView<Real> work;
  Real dt;
  Real blend;
  Real viscosity;        // beta / Re
  Real modulus;          // (1 - beta) / (Re Wi)
  Real relaxation_rate;  // 1 / Wi

  [[nodiscard, gnu::always_inline]] Real combine(Real at_base, Real at_now, Real rate) const {
    return (1 - blend) * at_base + blend * (at_now + dt * rate);
  }
};

/// One tridiagonal system along x for each of `ny` modes, already factorised. Rows are `ny` long.
template <class Real>
struct Tridiagonal {
  int nx;
  int ny;
  const Real* lower;          // per row
  const Real* inverse_pivot;  // per row and mode
  const Real* upper;          // per row and mode, over the pivot; from row -1
  Real* values;               // rows -1 to nx
};

template <InstructionSet, class Real>
struct PolymerKernels {
  /// Advances log C, and leaves C - I in `work` for the momentum equation.
  static void advance(const Stage<Real>& stage);
};

template <InstructionSet, class Real>
struct MomentumKernels {
  /// Advances u on faces 0 to nx and v on faces 0 to ny - 1, without the pressure.
  static void advance(const Stage<Real>& stage);
};

template <InstructionSet, class Real>
struct PressureKernels {
  static void divergence(const Mesh<Real>& mesh, const PlanesView<Real>& state, Real* rows);
  static void eliminate(const Tridiagonal<Real>& system);
  static void substitute(const Tridiagonal<Real>& system);
  /// Corrects u from `first_face` on, and v on inner faces. `potential` starts at row -1.
  static void subtract_gradient(const Mesh<Real>& mesh, const Real* potential, int first_face,
                                const PlanesView<Real>& state);
};

/// Calls `action` with the kernels of one family that were compiled for `set`.
template <template <InstructionSet, class> class Family, class Real, class Action>
void with_kernels(InstructionSet set, const Action& action) {
  switch (set) {
    case InstructionSet::avx512:
      return action(Family<InstructionSet::avx512, Real>{});
    case InstructionSet::avx2:
      return action(Family<InstructionSet::avx2, Real>{});
    case InstructionSet::portable:
      return action(Family<InstructionSet::portable, Real>{});
  }
}

}  // namespace jet
