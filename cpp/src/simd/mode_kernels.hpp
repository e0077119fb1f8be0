#pragma once

#include <cstdint>

#include "podleap/field.hpp"
#include "podleap/instruction_set.hpp"

namespace podleap::simd {

/// What the caller needs after these points, a value per point. Fetching it beside the modes keeps
/// memory busy all the time.
struct Upcoming {
  static constexpr int most = 4;
  int count = 0;
  const void* data[most]{};
  Index item_bytes[most]{};
};

/// If given, the rows are whole states x: metric (x - mean) is projected, and the mean is added to
/// what is reconstructed.
struct Offset {
  const float* mean = nullptr;
  const float* metric = nullptr;
};

/// Modes on a block of points, packed as (panels, modes, panel_width) to be read in one stream.
template <class Stored>
struct PackedModes {
  const Stored* values;
  const float* scales;  // per mode
  Index modes;
  Index panels;
  Upcoming upcoming;
  Offset offset;
};

/// Snapshots are rows of whole panels, `stride` apart. `scratch` has `scratch_per_mode` floats for
/// each mode, and starts on a cache line.
template <class Stored>
struct ModeKernels {
  static constexpr Index scratch_per_mode = 96;
  Index panel_width;
  /// Adds to `sums` (snapshots, modes).
  void (*project)(const PackedModes<Stored>& modes, Index snapshots, const float* rows,
                  Index stride, double* sums, float* scratch);
  void (*reconstruct)(const PackedModes<Stored>& modes, Index snapshots, const double* coefficients,
                      float* rows, Index stride, float* scratch);
};

/// `Stored` is float or std::int16_t.
template <InstructionSet, class Stored>
const ModeKernels<Stored>& mode_kernels_for();

/// Those for podleap::instruction_set().
template <class Stored>
const ModeKernels<Stored>& mode_kernels();

}  // namespace podleap::simd
