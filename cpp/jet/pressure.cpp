#include "kernels.hpp"

namespace jet {
namespace {

template <class Real>
[[gnu::always_inline]] inline std::ptrdiff_t row_of(const Mesh<Real>& mesh, int i, int k) {
  return (std::ptrdiff_t{mesh.wrap(k)} * (mesh.nx + 2) + i + 1) * mesh.ny;
}

}  // namespace

template <InstructionSet Set, class Real>
void PressureKernels<Set, Real>::divergence(const Mesh<Real>& mesh, const PlanesView<Real>& state,
                                            Real* cells) {
  const int ny = mesh.ny;
  const Real* up = mesh.metric[1].inverse_width;
  for (int i = 0; i < mesh.nx; ++i) {
    for (int k = 0; k < mesh.nz; ++k) {
      const Real *west = state.row(u, i, k), *east = state.row(u, i + 1, k);
      const Real *side = state.row(v, i, k), across = mesh.metric[0].inverse_width[i];
      Real* row = cells + row_of(mesh, i, k);
#pragma omp simd
      for (int j = 0; j < ny; ++j) {
        row[j] = (east[j] - west[j]) * across + (side[j + 1] - side[j]) * up[j];
      }
      if (mesh.nz == 1) continue;
      const Real *back = state.row(w, i, k), *front = state.row(w, i, mesh.wrap(k + 1));
      const Real span = mesh.metric[2].inverse_width[k];
#pragma omp simd
      for (int j = 0; j < ny; ++j) row[j] += (front[j] - back[j]) * span;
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
  const Real* up = mesh.metric[1].inverse_gap;
  for (int i = 0; i < mesh.nx; ++i) {
    for (int k = 0; k < mesh.nz; ++k) {
      const Real* row = potential + row_of(mesh, i, k);
      Real *along = state.row(u, i, k), *side = state.row(v, i, k);
      const Real across = i < first_face ? 0 : mesh.metric[0].inverse_gap[i];
      const Real lowest = side[0] - (mesh.periodic_y ? (row[0] - row[ny - 1]) * up[0] : 0);
#pragma omp simd
      for (int j = 0; j < ny; ++j) {
        along[j] -= (row[j] - row[j - ny]) * across;
        side[j] -= (row[j] - row[j - 1]) * up[j];
      }
      side[0] = lowest;  // The loop covers it only to stay in whole vectors.
      if (mesh.nz == 1) continue;
      const Real *behind = potential + row_of(mesh, i, k - 1), span = mesh.metric[2].inverse_gap[k];
      Real* out = state.row(w, i, k);
#pragma omp simd
      for (int j = 0; j < ny; ++j) out[j] -= (row[j] - behind[j]) * span;
    }
  }
}

template struct PressureKernels<InstructionSet::PODLEAP_TARGET, float>;
template struct PressureKernels<InstructionSet::PODLEAP_TARGET, double>;

}  // namespace jet
