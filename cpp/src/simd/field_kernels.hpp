#pragma once

#include "podleap/field.hpp"
#include "podleap/instruction_set.hpp"

namespace podleap::simd {

/// An array of three axes, whose points are counted in C order, or listed along the last axis.
struct Strided {
  void* data;
  bool single;
  Index extents[3]{};
  Index strides[3]{};
  const Index* listed;  // or null

  /// Where a point lies, in values from `data`, if they are not listed.
  [[nodiscard]] Index place(Index point) const {
    const Index row = point / extents[2];
    return row / extents[1] * strides[0] + row % extents[1] * strides[1] +
           point % extents[2] * strides[2];
  }
};

/// Some values of the state, and what a model holds for the same points.
template <class Real>
struct Segment {
  Index count;
  const double* values;
  const double* mean;
  const Real* metric;
  const float* anomaly_weights;  // or null
};

/// Of x - mean: its squared norm in the metric, and the fourth power of Event::anomaly.
struct Squares {
  double energy = 0;
  double anomaly = 0;
};

/// The loops over a host's points that bound the cost of an observation.
struct FieldKernels {
  void (*gather)(const Strided& from, Index first, Index count, double* values);
  void (*scatter)(const Strided& to, Index first, Index count, const double* values);
  /// Gives metric (x - mean). False if a result is NaN or beyond `limit`.
  bool (*gather_weighted)(const Strided& from, Index first, Index count, const double* mean,
                          const float* metric, float limit, float* weighted);
  /// Writes mean + fluctuation.
  void (*scatter_sum)(const Strided& to, Index first, Index count, const double* mean,
                      const float* fluctuation);
  /// False if a value is NaN or beyond the limit.
  bool (*all_within)(const double* values, Index count, double limit);
  /// Write metric (x - mean), and add to `squares`.
  void (*weigh_single)(const Segment<float>& segment, float* weighted, Squares& squares);
  void (*weigh_double)(const Segment<double>& segment, double* weighted, Squares& squares);
};

template <InstructionSet>
const FieldKernels& field_kernels_for();

/// Those for podleap::instruction_set(), as it was at the first call.
const FieldKernels& field_kernels();

}  // namespace podleap::simd
