#include "kernels.hpp"

namespace jet {

template <InstructionSet Set, class Real>
void PressureKernels<Set, Real>::divergence(const Mesh<Real>& mesh, const PlanesView<Real>& state,
                                            Real* rows) {
  const int ny = mesh.ny;
  const Real* up = mesh.y.inverse_width;
  for (int i = 0; i < mesh.nx; ++i, rows += ny) {
    const Real *west = state.row(u, i), *east = state.row(u, i + 1), *side = state.row(v, i);
    const Real across = mesh.x.inverse_width[i];
#pragma omp simd
    for (int j = 0; j < ny; ++j) {
      rows[j] = (east[j] - west[j]) * across + (side[j + 1] - side[j]) * up[j];
    }
  }
}

template <InstructionSet Set, class Real>
void PressureKernels<Set, Real>::eliminate(const Tridiagonal<Real>& system) {
  const std::ptrdiff_t ny = system.ny;
  for (int i = 0; i < system.nx; ++i) {
    Real* row = system.values + i * ny;
    const Real* inverse_pivot = system.inverse_pivot + i * ny;
    const Real lower = system.lower[i];
#pragma omp simd
    for (int m = 0; m < ny; ++m) row[m] = (row[m] - lower * row[m - ny]) * inverse_pivot[m];
  }
}

template <InstructionSet Set, class Real>
void PressureKernels<Set, Real>::substitute(const Tridiagonal<Real>& system) {
  const std::ptrdiff_t ny = system.ny;
  for (int i = system.nx - 1; i >= -1; --i) {
    Real* row = system.values + i * ny;
    const Real* upper = system.upper + i * ny;
#pragma omp simd
    for (int m = 0; m < ny; ++m) row[m] -= upper[m] * row[m + ny];
  }
}

template <InstructionSet Set, class Real>
void PressureKernels<Set, Real>::subtract_gradient(const Mesh<Real>& mesh, const Real* potential,
                                                   int first_face, const PlanesView<Real>& state) {
  const std::ptrdiff_t ny = mesh.ny;
  const Real* up = mesh.y.inverse_gap;
  for (int i = 0; i < mesh.nx; ++i) {
    const Real* here = potential + (i + 1) * ny;
    Real *along = state.row(u, i), *side = state.row(v, i);
    const Real across = i < first_face ? 0 : mesh.x.inverse_gap[i];
    const Real lowest = side[0];
#pragma omp simd
    for (int j = 0; j < ny; ++j) {
      along[j] -= (here[j] - here[j - ny]) * across;
      side[j] -= (here[j] - here[j - 1]) * up[j];
    }
    side[0] = lowest;  // A boundary value; the loop covers it only to stay in whole vectors.
  }
}

template struct PressureKernels<InstructionSet::PODLEAP_TARGET, float>;
template struct PressureKernels<InstructionSet::PODLEAP_TARGET, double>;

}  // namespace jet
