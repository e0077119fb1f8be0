#pragma once

#include <cstddef>

#include "jacobi.hpp"
#include "kernels.hpp"

namespace jet {

using podleap::numerics::component;

struct Shift {
  int along[3];
};

constexpr Shift operator+(Shift a, Shift b) {
  return {{a.along[0] + b.along[0], a.along[1] + b.along[1], a.along[2] + b.along[2]}};
}

constexpr Shift operator-(Shift a, Shift b) {
  return {{a.along[0] - b.along[0], a.along[1] - b.along[1], a.along[2] - b.along[2]}};
}

inline constexpr Shift here{};
inline constexpr Shift unit[3] = {{{1, 0, 0}}, {{0, 1, 0}}, {{0, 0, 1}}};
inline constexpr Variable velocities[3] = {u, v, w};

/// The neighbourhood of the row at (i, k), so that a formula is written once for all directions.
template <class Real>
class Stencil {
 public:
  [[gnu::always_inline]] Stencil(const Stage<Real>& stage, int i, int k)
      : now_(stage.now), work_(stage.work), i_(i) {
    for (int shift = -1; shift <= 1; ++shift) rows_[shift + 1] = stage.mesh.wrap(k + shift);
    const int origin[3] = {i, 0, k};
    for (int axis = 0; axis < 3; ++axis) {
      metric_[axis] = {stage.mesh.metric[axis].inverse_width + origin[axis],
                       stage.mesh.metric[axis].inverse_gap + origin[axis]};
    }
  }

  template <int A, Shift S>
  [[nodiscard, gnu::always_inline]] Real velocity(int j) const {
    return at<S>(now_, velocities[A], j);
  }
  template <int A, int B, Shift S>
  [[nodiscard, gnu::always_inline]] Real stretch_at(int j) const {
    return at<S>(work_, stretch + component[A][B], j);
  }
  template <int A, Shift S>
  [[nodiscard, gnu::always_inline]] Real inverse_width(int j) const {
    return metric_[A].inverse_width[S.along[A] + (A == 1 ? j : 0)];
  }
  template <int A, Shift S>
  [[nodiscard, gnu::always_inline]] Real inverse_gap(int j) const {
    return metric_[A].inverse_gap[S.along[A] + (A == 1 ? j : 0)];
  }

  /// The derivative of velocity A along axis B, at the cell's centre.
  template <int A, int B>
  [[nodiscard, gnu::always_inline]] Real gradient(int j) const {
    if constexpr (A == B) {
      return (velocity<A, unit[A]>(j) - velocity<A, here>(j)) * inverse_width<A, here>(j);
    } else {
      const Real middle = both_faces<A, here>(j);
      return Real(0.25) * ((both_faces<A, unit[B]>(j) - middle) * inverse_gap<B, unit[B]>(j) +
                           (middle - both_faces<A, here - unit[B]>(j)) * inverse_gap<B, here>(j));
    }
  }

 private:
  template <Shift S>
  [[nodiscard, gnu::always_inline]] Real at(const PlanesView<Real>& planes, int variable,
                                            int j) const {
    return planes.row(variable, i_ + S.along[0], rows_[S.along[2] + 1])[j + S.along[1]];
  }
  template <int A, Shift S>
  [[nodiscard, gnu::always_inline]] Real both_faces(int j) const {
    return velocity<A, S>(j) + velocity<A, S + unit[A]>(j);
  }

  PlanesView<Real> now_, work_;
  Metric<Real> metric_[3];
  int i_;
  int rows_[3];
};

}  // namespace jet
