// Compiled once per instruction set, under the same rule as kernels.cpp.

#include "simd/field_kernels.hpp"

#include <cstdint>
#include <type_traits>

#if defined(__GLIBC__) && defined(__x86_64__) && !defined(__clang__)
// glibc has vector forms of it, but declares them only under -ffast-math.
extern "C" [[gnu::simd("notinbranch"), gnu::const]] double exp(double) noexcept;
#else
#include <cmath>
#endif

namespace podleap::simd {
namespace {

/// Calls `action(the array's value, its point - first)`.
template <class Real, class Visit>
[[gnu::always_inline]] inline void visit_as(const Strided array, Index first, Index count,
                                            const Visit& action) {
  const auto &extents = array.extents, &strides = array.strides;
  Real* data = static_cast<Real*>(array.data);
  if (array.listed != nullptr) {
    for (Index n = 0; n < count; ++n) action(data[array.listed[first + n] * strides[2]], n);
    return;
  }
  Index k = first % extents[2], j = first / extents[2] % extents[1];
  Index i = first / extents[2] / extents[1];
  for (Index done = 0; done < count; k = 0) {
    Real* row = data + i * strides[0] + j * strides[1] + k * strides[2];
    const Index length = count - done < extents[2] - k ? count - done : extents[2] - k;
    if (strides[2] == 1) {
#pragma omp simd
      for (Index n = 0; n < length; ++n) action(row[n], done + n);
    } else {
      for (Index n = 0; n < length; ++n) action(row[n * strides[2]], done + n);
    }
    done += length;
    if (++j == extents[1]) j = 0, ++i;
  }
}

template <class Visit>
[[gnu::always_inline]] inline void visit(const Strided& array, Index first, Index count,
                                         const Visit& action) {
  if (count == 0) return;
  array.single ? visit_as<float>(array, first, count, action)
               : visit_as<double>(array, first, count, action);
}

void gather(const Strided& from, Index first, Index count, double* values) {
  visit(from, first, count, [=](auto value, Index n) { values[n] = value; });
}

void scatter(const Strided& to, Index first, Index count, const double* values) {
  visit(to, first, count,
        [=]<class Real>(Real& value, Index n) { value = static_cast<Real>(values[n]); });
}

void scatter_sum(const Strided& to, Index first, Index count, const double* mean,
                 const float* fluctuation) {
  visit(to, first, count, [=]<class Real>(Real& value, Index n) {
    value = static_cast<Real>(mean[n] + fluctuation[n]);
  });
}

/// In integers, which spring no floating-point trap that the host may have enabled.
template <class Real>
bool all_within(const Real* values, Index count, Real limit) {
  using Bits = std::conditional_t<sizeof(Real) == 4, std::uint32_t, std::uint64_t>;
  Bits flags = 0;
#pragma omp simd reduction(| : flags)
  for (Index n = 0; n < count; ++n) {
    flags |= __builtin_bit_cast(Bits, limit) - (__builtin_bit_cast(Bits, values[n]) << 1 >> 1);
  }
  return flags >> (8 * sizeof(Bits) - 1) == 0;
}

bool gather_weighted(const Strided& from, Index first, Index count, const double* mean,
                     const float* metric, float limit, float* weighted) {
  visit(from, first, count, [=](auto value, Index n) {
    weighted[n] = metric[n] * static_cast<float>(value - mean[n]);
  });
  return all_within(weighted, count, limit);
}

template <class Real>
void weigh(const Stretch<Real>& stretch, Real* weighted, Squares& squares) {
  const Stretch<Real> s = stretch;
  if (s.anomaly_weights == nullptr) {
#pragma omp simd
    for (Index n = 0; n < s.count; ++n) {
      weighted[n] = static_cast<Real>(s.metric[n] * (s.values[n] - s.mean[n]));
    }
    return;
  }
  double energy = 0, anomaly = 0;
#pragma omp simd reduction(+ : energy, anomaly)
  for (Index n = 0; n < s.count; ++n) {
    const double fluctuation = s.values[n] - s.mean[n], product = s.metric[n] * fluctuation;
    const double surprise = s.anomaly_weights[n] * fluctuation * fluctuation;
    weighted[n] = static_cast<Real>(product);
    energy += product * fluctuation;
    anomaly += surprise * surprise;
  }
  squares.energy += energy;
  squares.anomaly += anomaly;
}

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
const FieldKernels& field_kernels_for() {
  static constexpr FieldKernels table{.gather = gather,
                                      .scatter = scatter,
                                      .gather_weighted = gather_weighted,
                                      .scatter_sum = scatter_sum,
                                      .all_within = all_within<double>,
                                      .weigh_single = weigh<float>,
                                      .weigh_double = weigh<double>,
                                      .root_of_exponential = root_of_exponential,
                                      .split_planar = split_planar,
                                      .rebuild_planar = rebuild_planar,
                                      .split_spatial = split_spatial,
                                      .rebuild_spatial = rebuild_spatial};
  return table;
}

template const FieldKernels& field_kernels_for<InstructionSet::PODLEAP_TARGET>();

}  // namespace podleap::simd
