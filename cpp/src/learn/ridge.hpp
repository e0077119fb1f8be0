#pragma once

#include <vector>

#include "learn/validation.hpp"
#include "support/json.hpp"

namespace podleap {

/// Ridge regression of the next coefficients on the last few.
struct LinearFit {
  /// The manifest's section "forecaster", and the weights that go with it.
  Json section;
  std::vector<float> parameters;
  /// On the held-out rows.
  std::vector<double> errors;

  [[nodiscard]] Forecaster forecaster() const;
};

/// The windows that are worth trying on this much training data.
std::vector<Index> linear_windows(const RecordedSeries& series, bool forced);

/// The window and penalty whose short rollouts on held-out rows err least. `forcing` is that of a
/// manifest, or null.
LinearFit fit_linear(const RecordedSeries& series, const Validation& validation,
                     const std::vector<Index>& windows, Index ahead, const Json& forcing);

}  // namespace podleap
