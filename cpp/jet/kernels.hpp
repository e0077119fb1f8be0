#pragma once

// The loops over cells. Each is compiled once per instruction set.

#include <cstdint>

#include "grid.hpp"
#include "planes.hpp"
#include "podleap/instruction_set.hpp"

namespace jet {

using podleap::InstructionSet;

/// Each velocity sits on the lower face of its cell. At the centre is the logarithm of A = f C,
/// where f is the Peterlin factor: any such tensor keeps tr C below L^2. For Oldroyd-B, A is C.
enum Variable : std::uint8_t { u, v, log_xx, log_xy, log_yy, log_zz, log_xz, log_yz, w, variables };

/// Oldroyd-B in two dimensions has only the first of them.
inline constexpr int planar_variables = log_zz;

/// s and p, the half sum and half difference of log_xx and log_yy; then the components of A - I.
enum Work : std::uint8_t { log_s, log_p, stretch };

/// One plane of rates of log A, with those of s and p in the places of xx and yy, and its fluxes.
enum Scratch : std::uint8_t {
  rate = 0,
  flux_x = 6,
  flux_y = 12,
  flux_z = 13,
  scratch_variables = 14
};

template <class Real>
struct Mesh {
  int nx, ny, nz;
  bool planar;
  bool periodic_y;
  Metric<Real> metric[3];

  [[nodiscard, gnu::always_inline]] int components() const { return planar ? 3 : 6; }
  /// Wraps an index in z, which may lie up to `halo` rows outside.
  [[nodiscard, gnu::always_inline]] int wrap(int k) const {
    return k >= 0 && k < nz ? k : (k + halo * nz) % nz;
  }
};

/// One Runge-Kutta stage: next = (1 - blend) base + blend (now + dt f(now)). `next` may be `base`.
template <class Real>
struct Stage {
  Mesh<Real> mesh;
  PlanesView<Real> base, now, next, work, scratch;
  Real dt;
  Real blend;
  Real viscosity;              // beta / Re
  Real modulus;                // (1 - beta) / (Re Wi)
  Real relaxation_rate;        // 1 / Wi
  Real inverse_extensibility;  // 1 / L^2

  [[nodiscard, gnu::always_inline]] Real combine(Real at_base, Real at_now, Real change) const {
    return (1 - blend) * at_base + blend * (at_now + dt * change);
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
  /// Advances log A, and leaves A - I in `work` for the momentum equation.
  static void advance(const Stage<Real>& stage);
};

template <InstructionSet, class Real>
struct AdvectionKernels {
  /// Subtracts div(u f) from each rate in `scratch`. Call it for the planes from -1 on, in order.
  static void advect(const Stage<Real>& stage, int i);
};

template <InstructionSet, class Real>
struct MomentumKernels {
  /// Advances u on faces 0 to nx, and v and w on the lower faces of cells, without the pressure.
  static void advance(const Stage<Real>& stage);
  /// The most cells per time that the flow and an elastic wave cross, once `work` is filled.
  static Real crossing_rate(const Stage<Real>& stage);
  /// The first cell (i ny + j) nz + k with a velocity that is NaN or beyond `limit`, or -1.
  static std::int64_t find_runaway(const Mesh<Real>& mesh, const PlanesView<Real>& state,
                                   Real limit);
};

/// Values per cell are in the order [z][x][y], with the rows -1 to nx along x.
template <InstructionSet, class Real>
struct PressureKernels {
  static void divergence(const Mesh<Real>& mesh, const PlanesView<Real>& state, Real* cells);
  static void eliminate(const Tridiagonal<Real>& system);
  static void substitute(const Tridiagonal<Real>& system);
  /// Corrects u from `first_face` on, and all v and w that are not on a boundary.
  static void subtract_gradient(const Mesh<Real>& mesh, const Real* potential, int first_face,
                                const PlanesView<Real>& state);
};

/// Calls `action` with the kernels of one family that were compiled for `set`.
template <template <InstructionSet, class> class Family, class Real, class Action>
auto with_kernels(InstructionSet set, const Action& action) {
  if (set == InstructionSet::avx512) return action(Family<InstructionSet::avx512, Real>{});
  if (set == InstructionSet::avx2) return action(Family<InstructionSet::avx2, Real>{});
  return action(Family<InstructionSet::portable, Real>{});
}

}  // namespace jet
