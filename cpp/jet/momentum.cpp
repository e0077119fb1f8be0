#include <cmath>

#include "kernels.hpp"
#include "stencil.hpp"

namespace jet {
namespace {

/// -u_A u_B + nu du_A/dx_B + G A_AB, on the lower side along B of the volume around velocity A at
/// S.
template <int A, int B, Shift S, class Real>
[[gnu::always_inline]] inline Real flux(const Stencil<Real>& s, Real viscosity, Real modulus,
                                        int j) {
  constexpr Shift below = S - unit[B], behind = S - unit[A];
  const Real lower = s.template velocity<A, below>(j), upper = s.template velocity<A, S>(j);
  if constexpr (A == B) {  // That side is the centre of a cell,
    return Real(-0.25) * (lower + upper) * (lower + upper) +
           viscosity * s.template inverse_width<B, below>(j) * (upper - lower) +
           modulus * s.template stretch_at<A, A, below>(j);
  } else {  // and this one an edge between four.
    const Real carrier = s.template velocity<B, behind>(j) + s.template velocity<B, S>(j);
    const Real around =
        (s.template stretch_at<A, B, S>(j) + s.template stretch_at<A, B, behind>(j)) +
        (s.template stretch_at<A, B, below>(j) + s.template stretch_at<A, B, below - unit[A]>(j));
    return Real(0.25) * (modulus * around - (lower + upper) * carrier) +
           viscosity * s.template inverse_gap<B, S>(j) * (upper - lower);
  }
}

template <int A, int B, class Real>
[[gnu::always_inline]] inline Real net_flux(const Stencil<Real>& s, Real viscosity, Real modulus,
                                            int j) {
  return (flux<A, B, unit[B]>(s, viscosity, modulus, j) -
          flux<A, B, here>(s, viscosity, modulus, j)) *
         (A == B ? s.template inverse_gap<B, here>(j) : s.template inverse_width<B, here>(j));
}

template <int A, bool Planar, class Real>
void advance_row(const Stage<Real>& stage, int i, int k) {
  const Stage<Real> s = stage;  // A copy, which the stores below cannot alias.
  const Stencil<Real> stencil(s, i, k);
  const Real *base = s.base.row(velocities[A], i, k), *now = s.now.row(velocities[A], i, k);
  Real* next = s.next.row(velocities[A], i, k);
#pragma omp simd
  for (int j = 0; j < s.mesh.ny; ++j) {
    Real change = net_flux<A, 0>(stencil, s.viscosity, s.modulus, j) +
                  net_flux<A, 1>(stencil, s.viscosity, s.modulus, j);
    if constexpr (!Planar) change += net_flux<A, 2>(stencil, s.viscosity, s.modulus, j);
    next[j] = s.combine(base[j], now[j], change);
  }
}

template <bool Planar, class Real>
void advance_all(const Stage<Real>& stage) {
  // Face nx belongs to the next rank. Computing it here too saves a message before the divergence.
  for (int i = 0; i <= stage.mesh.nx; ++i) {
    for (int k = 0; k < stage.mesh.nz; ++k) {
      advance_row<0, Planar>(stage, i, k);
      if (i == stage.mesh.nx) continue;
      advance_row<1, Planar>(stage, i, k);
      if constexpr (!Planar) advance_row<2, Planar>(stage, i, k);
    }
  }
}

/// A wave along the polymer has the speed sqrt(G A). Near full extension, stretching also raises
/// the Peterlin factor, which stiffens that by 1 + 2 tr(A - I)/L^2.
template <bool Planar, class Real>
Real crossing_rate_of_row(const Stage<Real> stage, int i, int k) {
  const Stencil<Real> s(stage, i, k);
  Real fastest = 0;
#pragma omp simd reduction(max : fastest)
  for (int j = 0; j < stage.mesh.ny; ++j) {
    Real flow = 0, wave = 0, trace = 0;
    const auto add = [&]<int A>() __attribute__((always_inline)) {
      const Real per_length = s.template inverse_width<A, here>(j);
      const Real stretched = s.template stretch_at<A, A, here>(j);
      flow += std::abs(s.template velocity<A, here>(j)) * per_length;
      wave += (1 + stretched) * per_length * per_length;
      trace += stretched;
    };
    add.template operator()<0>();
    add.template operator()<1>();
    if constexpr (!Planar) add.template operator()<2>();
    const Real stiffening = 1 + 2 * trace * stage.inverse_extensibility;
    const Real crossed = flow + std::sqrt(std::abs(stage.modulus * wave * stiffening));
    fastest = crossed > fastest ? crossed : fastest;
  }
  return fastest;
}

}  // namespace

template <InstructionSet Set, class Real>
Real MomentumKernels<Set, Real>::crossing_rate(const Stage<Real>& stage) {
  Real fastest = 0;
  for (int i = 0; i < stage.mesh.nx; ++i) {
    for (int k = 0; k < stage.mesh.nz; ++k) {
      const Real row = stage.mesh.planar ? crossing_rate_of_row<true>(stage, i, k)
                                         : crossing_rate_of_row<false>(stage, i, k);
      fastest = row > fastest ? row : fastest;
    }
  }
  return fastest;
}

template <InstructionSet Set, class Real>
void MomentumKernels<Set, Real>::advance(const Stage<Real>& stage) {
  stage.mesh.planar ? advance_all<true>(stage) : advance_all<false>(stage);
}

template <InstructionSet Set, class Real>
std::int64_t MomentumKernels<Set, Real>::find_runaway(const Mesh<Real>& mesh,
                                                      const PlanesView<Real>& state, Real limit) {
  for (int i = 0; i < mesh.nx; ++i) {
    for (int k = 0; k < mesh.nz; ++k) {
      const Real *a = state.row(u, i, k), *b = state.row(v, i, k);
      const Real* c = mesh.planar ? b : state.row(w, i, k);
      int first = mesh.ny;
#pragma omp simd reduction(min : first)
      for (int j = 0; j < mesh.ny; ++j) {
        const int found = std::abs(a[j]) + std::abs(b[j]) + std::abs(c[j]) < limit ? mesh.ny : j;
        first = found < first ? found : first;
      }
      if (first < mesh.ny) return (std::int64_t{i} * mesh.ny + first) * mesh.nz + k;
    }
  }
  return -1;
}

template struct MomentumKernels<InstructionSet::PODLEAP_TARGET, float>;
template struct MomentumKernels<InstructionSet::PODLEAP_TARGET, double>;

}  // namespace jet
