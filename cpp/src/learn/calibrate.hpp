#pragma once

#include <span>

#include "forecast/recorded_series.hpp"
#include "forecast/rollout.hpp"
#include "rom/calibration.hpp"

namespace podleap {

/// What a calibration needs to know of the fields.
struct FieldEnergies {
  /// For each row of the series, the squared norm of its whole snapshot about the mean.
  std::span<const double> of_rows;
  /// The RMS of those norms, with a floor for steady flows.
  double fluctuation;
};

/// How far a forecaster may leap, and what a familiar state is. docs/hybrid.md has the rules.
/// `tolerance` is the field error, over the fluctuation, that the aim "trajectory" allows.
Calibration calibrate(Rollout& rollout, const RecordedSeries& series, const FieldEnergies& energies,
                      double tolerance);

}  // namespace podleap
