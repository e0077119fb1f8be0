// Compiled once per instruction set, under the same rule as kernels.cpp.

#include "simd/field_kernels.hpp"

#include <cstdint>
#include <type_traits>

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
void weigh(const Segment<Real>& segment, Real* weighted, Squares& squares) {
  const Segment<Real> s = segment;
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

}  // namespace

template <InstructionSet>
const FieldKernels& field_kernels_for() {
  static constexpr FieldKernels table{.gather = gather,
                                      .scatter = scatter,
                                      .gather_weighted = gather_weighted,
                                      .scatter_sum = scatter_sum,
                                      .all_within = all_within<double>,
                                      .weigh_single = weigh<float>,
                                      .weigh_double = weigh<double>};
  return table;
}

template const FieldKernels& field_kernels_for<InstructionSet::PODLEAP_TARGET>();

}  // namespace podleap::simd
