// Compiled once per instruction set, under the same rule as kernels.cpp.

#include "simd/tensor_kernels.hpp"

#if defined(__GLIBC__) && defined(__x86_64__) && !defined(__clang__)
// glibc has vector forms of it, but declares them only under -ffast-math.
extern "C" [[gnu::simd("notinbranch"), gnu::const]] double exp(double) noexcept;
#else
#include <cmath>
#endif

namespace podleap::simd {
namespace {

void root_of_exponential(double* values, Index count, double largest) {
#pragma omp simd
  for (Index n = 0; n < count; ++n)
    values[n] = exp(0.5 * (values[n] > largest ? largest : values[n]));
}

// A 2 x 2 tensor m I + D has the eigenvalues m +- |D|.
[[gnu::always_inline]] inline double radius(double xx, double xy, double yy) {
  return __builtin_sqrt(0.25 * (xx - yy) * (xx - yy) + xy * xy);
}

void split_planar(const double* xx, Index stride, Index count, double* larger, double* smaller) {
  const double *xy = xx + stride, *yy = xy + stride;
#pragma omp simd
  for (Index n = 0; n < count; ++n) {
    const double mean = 0.5 * (xx[n] + yy[n]), spread = radius(xx[n], xy[n], yy[n]);
    larger[n] = mean + spread;
    smaller[n] = mean - spread;
  }
}

void rebuild_planar(double* xx, Index stride, Index count, const double* larger,
                    const double* smaller) {
  double *xy = xx + stride, *yy = xy + stride;
#pragma omp simd
  for (Index n = 0; n < count; ++n) {
    const double spread = radius(xx[n], xy[n], yy[n]), mean = 0.5 * (larger[n] + smaller[n]);
    const double slope = 0.5 * (larger[n] - smaller[n]) / (spread > 0 ? spread : 1);
    const double half_gap = 0.5 * slope * (xx[n] - yy[n]);
    xx[n] = mean + half_gap;
    xy[n] *= slope;
    yy[n] = mean - half_gap;
  }
}

void split_spatial(const double* xx, Index stride, Index count,
                   numerics::Eigensystems<double>& out) {
  for (int c = 0; c < 6; ++c) {
    for (Index n = 0; n < count; ++n) out.tensor[c][n] = xx[c * stride + n];
  }
  numerics::diagonalise(out, static_cast<int>(count));
}

void rebuild_spatial(double* xx, Index stride, Index count,
                     const numerics::Eigensystems<double>& systems) {
  for (int row = 0; row < 3; ++row) {
    for (int column = row; column < 3; ++column) {
      const auto &left = systems.vectors[row], &right = systems.vectors[column];
      const auto& values = systems.tensor;
      double* out = xx + numerics::component[row][column] * stride;
#pragma omp simd
      for (Index n = 0; n < count; ++n) {
        out[n] = left[0][n] * values[0][n] * right[0][n] + left[1][n] * values[2][n] * right[1][n] +
                 left[2][n] * values[3][n] * right[2][n];
      }
    }
  }
}

}  // namespace

template <InstructionSet>
const TensorKernels& tensor_kernels_for() {
  static constexpr TensorKernels table{.root_of_exponential = root_of_exponential,
                                       .split_planar = split_planar,
                                       .rebuild_planar = rebuild_planar,
                                       .split_spatial = split_spatial,
                                       .rebuild_spatial = rebuild_spatial};
  return table;
}

template const TensorKernels& tensor_kernels_for<InstructionSet::PODLEAP_TARGET>();

}  // namespace podleap::simd
