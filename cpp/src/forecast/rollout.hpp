#pragma once

#include <cstdint>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <vector>

#include "forecast/forecaster.hpp"

namespace podleap {

/// Throws unless a manifest's "forecaster" section has a sensible shape.
ForecastShape forecast_shape(const nlohmann::json& section);

/// Which noise a rollout gets. It depends on nothing else, so a run can be repeated or resumed.
struct NoiseKey {
  std::uint64_t seed;
  Index first_step = 0;
};

/// An engine, and the residuals from which its noise is drawn.
class Rollout {
 public:
  /// `residuals` is (any count, ahead, modes).
  Rollout(std::unique_ptr<Forecaster> engine, const ForecastShape& shape, std::vector<float> residuals);

  [[nodiscard]] const ForecastShape& shape() const { return shape_; }

  /// `history` is (members, window, modes) and `future` (members, steps, modes).
  void run(const double* history, Index members, Index steps, double* future,
           const std::optional<NoiseKey>& noise);

 private:
  std::unique_ptr<Forecaster> engine_;
  ForecastShape shape_;
  std::vector<float> residuals_;
  std::vector<float> sequences_;
};

}  // namespace podleap
