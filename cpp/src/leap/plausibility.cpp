#include "leap/plausibility.hpp"

#include <cmath>

#include "norms.hpp"
#include "support/failure.hpp"

namespace podleap {

std::optional<Reason> doubt_about_state(const Calibration& limits, std::span<const double> state,
                                        double residual) {
  const auto excess = [](const char* measure, double share) {
    return Reason("unfamiliar",
                  text(": its ", measure, " is ", std::ceil(100 * share), "% of the limit"));
  };
  const double norm = std::sqrt(squared_norm(state));
  if (norm > limits.largest_norm) return excess("norm", norm / limits.largest_norm);
  if (residual <= limits.largest_residual) return {};
  return excess("residual", residual / limits.largest_residual);
}

std::optional<Reason> doubt_about_forecast(const Calibration& limits,
                                           std::span<const double> forecast, Index modes,
                                           bool guided) {
  const Index steps = std::ssize(forecast) / modes, stretch = limits.stretch;
  for (Index step = 1; step <= steps; ++step) {
    const double norm = std::sqrt(squared_norm(forecast.subspan((step - 1) * modes, modes)));
    if (std::isnan(norm)) return Reason("forecast_not_finite", text(" at step ", step));
    if (norm > limits.largest_norm) return Reason("forecast_runs_away", text(" at step ", step));
  }
  const auto rms = [&](double sum) { return std::sqrt(sum / static_cast<double>(stretch)); };
  for (Index end = steps; end > stretch && !guided; end -= stretch) {
    const auto last = forecast.subspan((end - stretch) * modes, stretch * modes);
    const auto one_step_earlier = forecast.subspan((end - stretch - 1) * modes);
    if (rms(squared_norm(last)) < limits.smallest_activity)
      return Reason("forecast_collapsed", text(" by step ", end));
    if (rms(squared_distance(last, one_step_earlier)) > limits.largest_change)
      return Reason("forecast_too_fast", text(" by step ", end));
  }
  return {};
}

}  // namespace podleap
