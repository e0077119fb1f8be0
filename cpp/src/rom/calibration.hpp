#pragma once

#include "podleap/field.hpp"

namespace podleap {

/// A guided rollout keeps the statistics however long it is, so for that aim this only sets how
/// often the solver looks at the flow.
inline constexpr Index longest_calibrated_leap = 1000;

/// What held-out snapshots showed: how far a model may leap, and what is plausible. Norms are in
/// the units of the coefficients.
struct Calibration {
  /// The longest leap for each aim, in snapshots. Zero where the model misses the aim.
  Index trajectory_snapshots = 0;
  Index statistics_snapshots = 0;
  /// The error that the aim "trajectory" allows.
  double largest_error = 0;

  double largest_norm = 0;
  double largest_residual = 0;
  /// Bounds on the RMS over `stretch` snapshots of the coefficients, and of their change.
  Index stretch = 1;
  double smallest_activity = 0;
  double largest_change = 0;
  /// For people: `largest_error` over the fluctuation, and whether the halves of the record are
  /// alike.
  double tolerance = 0;
  bool stationary = false;

  /// Whether the modes hold the recording within the tolerance. Only then does a small change of
  /// the residual mean anything.
  [[nodiscard]] bool modes_suffice() const { return largest_residual <= largest_error; }
};

}  // namespace podleap
