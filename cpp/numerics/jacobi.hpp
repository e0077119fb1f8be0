#pragma once

// Eigensystems of many symmetric 3 x 3 tensors, side by side in vector registers. The functions
// are static because the library and the jet each compile them once per instruction set.

#include <cmath>
#include <limits>

namespace podleap::numerics {

/// The index of entry (row, column) among xx, xy, yy, zz, xz, yz.
inline constexpr int component[3][3] = {{0, 1, 4}, {1, 2, 5}, {4, 5, 3}};

template <class Real>
struct Eigensystems {
  static constexpr int most = 128;
  /// `diagonalise` leaves eigenvalue k at component[k][k], and its vector in column k.
  alignas(64) Real tensor[6][most];
  alignas(64) Real vectors[3][3][most];
};

/// One Jacobi rotation, which zeroes entry (P, Q).
template <int P, int Q, class Real>
static void rotate(Eigensystems<Real>& s, int count) {
  constexpr int other = 3 - P - Q;
  // Dropping what is negligible keeps squares from going subnormal, which is slow.
  constexpr Real tiny = sizeof(Real) == 4 ? 1e-15 : 1e-140;
  constexpr Real negligible = std::numeric_limits<Real>::epsilon() / 64;
  Real *pp = s.tensor[component[P][P]], *qq = s.tensor[component[Q][Q]];
  Real* pq = s.tensor[component[P][Q]];
#pragma omp simd
  for (int n = 0; n < count; ++n) {
    const Real least = negligible * (std::abs(pp[n]) + std::abs(qq[n])) + tiny;
    const Real off = std::abs(pq[n]) < least ? 0 : pq[n], half_gap = (qq[n] - pp[n]) / 2;
    const Real radius = std::sqrt(half_gap * half_gap + off * off + tiny * tiny);
    const Real tangent = off / (half_gap + std::copysign(radius, half_gap));
    const Real cosine = 1 / std::sqrt(1 + tangent * tangent), sine = tangent * cosine;
    pp[n] -= tangent * off;
    qq[n] += tangent * off;
    pq[n] = 0;
#pragma GCC unroll 4
    for (int row = 0; row < 4; ++row) {
      Real* first = row < 3 ? s.vectors[row][P] : s.tensor[component[other][P]];
      Real* second = row < 3 ? s.vectors[row][Q] : s.tensor[component[other][Q]];
      const Real x = first[n], y = second[n];
      first[n] = cosine * x - sine * y;
      second[n] = sine * x + cosine * y;
    }
  }
}

template <class Real>
static void diagonalise(Eigensystems<Real>& s, int count) {
  for (int entry = 0; entry < 9; ++entry) {
    for (int n = 0; n < count; ++n) s.vectors[entry / 3][entry % 3][n] = entry % 4 == 0 ? 1 : 0;
  }
  constexpr int most_sweeps = 12;
  constexpr Real epsilon = std::numeric_limits<Real>::epsilon();
  for (int sweep = 0, unfinished = 1; unfinished != 0 && sweep < most_sweeps; ++sweep) {
    rotate<0, 1>(s, count);
    rotate<0, 2>(s, count);
    rotate<1, 2>(s, count);
    unfinished = 0;
    const auto& t = s.tensor;
#pragma omp simd reduction(| : unfinished)
    for (int n = 0; n < count; ++n) {
      const Real diagonal = std::abs(t[0][n]) + std::abs(t[2][n]) + std::abs(t[3][n]);
      unfinished |= static_cast<int>(std::abs(t[1][n]) + std::abs(t[4][n]) > epsilon * diagonal);
    }
  }
}

}  // namespace podleap::numerics
