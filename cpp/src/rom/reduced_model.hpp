#pragma once

#include <memory>
#include <string>
#include <vector>

#include "forecast/recorded_series.hpp"
#include "forecast/rollout.hpp"
#include "rom/calibration.hpp"
#include "rom/field_rows.hpp"

namespace podleap {

/// A model as a value, spread over the ranks. docs/formats.md describes its parts.
struct ReducedModel {
  /// What messages call it.
  std::string name;
  /// Fingerprints of the whole model, and of its modes alone.
  std::string identity, basis;
  Layout layout;
  double interval = 0;
  /// Why it cannot restart a solver, or empty.
  std::string obstacle;
  Calibration calibration;

  /// "mean", "weights", "anomaly_weights", "modes", and the stored snapshots as "library".
  std::shared_ptr<const FieldRows> rows;
  Scalar precision = Scalar::float32;
  /// Of the stored snapshots, (snapshots, modes).
  std::vector<double> stored_coefficients;
  /// Their rows in the series, if its coefficients are only close to theirs. Otherwise empty.
  std::vector<Index> stored_rows;

  /// The weights and the series are on the ranks that forecast.
  Forecaster forecaster;
  RecordedSeries series;

  /// What a model that has no folder needs to be saved.
  std::string learnt_manifest;
  std::vector<double> energies;
  [[nodiscard]] bool is_learnt() const { return !learnt_manifest.empty(); }
};

}  // namespace podleap
