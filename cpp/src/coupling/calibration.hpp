#pragma once

#include <nlohmann/json_fwd.hpp>
#include <span>
#include <string>

#include "podleap/field.hpp"

namespace podleap {

/// What the Coupler has measured of the host's state.
struct Observation {
  std::span<const double> coefficients;
  double residual = 0;
  double anomaly = 0;
};

/// What `fit` found on held-out snapshots: how far the model may leap, and what is plausible.
struct Calibration {
  /// The longest leap for each aim, in snapshots. Zero where the model misses the aim.
  Index trajectory_snapshots = 0;
  Index statistics_snapshots = 0;
  /// The error that the aim "trajectory" allows, in the units of the coefficients.
  double largest_error = 0;

  double largest_norm = 0;
  double largest_residual = 0;
  double largest_anomaly = 0;
  /// Bounds on the RMS over `stretch` snapshots of the coefficients, and of their change.
  Index stretch = 1;
  double smallest_activity = 0;
  double largest_change = 0;

  static Calibration from_manifest(const nlohmann::json& manifest);

  /// Why the state is unlike the training data. Empty if it is plausible.
  [[nodiscard]] std::string objection(const Observation& state) const;
  /// The same for a forecast, (steps, modes).
  [[nodiscard]] std::string objection(std::span<const double> forecast, Index modes) const;
  /// The last step, of the last quarter, at which a solver could take over. Zero if there is none.
  [[nodiscard]] Index steps_to_hand_back(std::span<const double> forecast, Index modes) const;
};

}  // namespace podleap
