#pragma once

#include <nlohmann/json_fwd.hpp>
#include <span>
#include <string>

#include "podleap/field.hpp"

namespace podleap {

/// A guided rollout keeps the statistics however long it is, so for that aim this only sets how
/// often the solver looks at the flow.
inline constexpr Index longest_calibrated_leap = 1000;

/// What `fit` found on held-out snapshots: how far the model may leap, and what is plausible.
struct Calibration {
  /// The longest leap for each aim, in snapshots. Zero where the model misses the aim.
  Index trajectory_snapshots = 0;
  Index statistics_snapshots = 0;
  /// The error that the aim "trajectory" allows, in the units of the coefficients.
  double largest_error = 0;

  double largest_norm = 0;
  double largest_residual = 0;
  /// Bounds on the RMS over `stretch` snapshots of the coefficients, and of their change.
  Index stretch = 1;
  double smallest_activity = 0;
  double largest_change = 0;

  static Calibration from_manifest(const nlohmann::json& manifest);

  /// Why the state is unlike the training data. Empty if it is plausible.
  [[nodiscard]] std::string objection(std::span<const double> state, double residual) const;
  /// The same for a forecast, (steps, modes). A guided one is made of the recording, so it only
  /// has to be finite.
  [[nodiscard]] std::string objection(std::span<const double> forecast, Index modes,
                                      bool guided) const;

  /// Whether the modes hold the recording within the tolerance. Only then can a small residual
  /// tell of anything.
  [[nodiscard]] bool modes_suffice() const { return largest_residual <= largest_error; }
};

}  // namespace podleap
