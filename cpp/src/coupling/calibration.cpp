#include "coupling/calibration.hpp"

#include <cmath>

#include "norms.hpp"
#include "parallel/failure.hpp"
#include "parallel/json.hpp"

namespace podleap {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Calibration, trajectory_snapshots, statistics_snapshots,
                                   largest_error, largest_norm, largest_residual, stretch,
                                   smallest_activity, largest_change)

Calibration Calibration::from_manifest(const Json& manifest) {
  constexpr Index longest = 10'000;
  const Calibration read = manifest.at("calibration");
  for (const Index count : {read.trajectory_snapshots, read.statistics_snapshots, read.stretch}) {
    if (count < 0 || count > longest || read.stretch == 0)
      refuse("the model's calibration is out of range.");
  }
  return read;
}

std::string Calibration::objection(std::span<const double> state, double residual) const {
  const auto excess = [](const char* measure, double value, double limit) {
    return text("the state is unlike the training data: its ", measure, " is ",
                std::ceil(100 * value / limit), "% of the limit");
  };
  const double norm = std::sqrt(squared_norm(state));
  if (norm > largest_norm) return excess("norm", norm, largest_norm);
  if (residual > largest_residual) return excess("residual", residual, largest_residual);
  return "";
}

std::string Calibration::objection(std::span<const double> forecast, Index modes,
                                   bool guided) const {
  const auto at = [&](Index step) { return forecast.subspan(step * modes, modes); };
  const Index steps = std::ssize(forecast) / modes;
  for (Index step = 0; step < steps; ++step) {
    const double norm = std::sqrt(squared_norm(at(step)));
    if (std::isnan(norm)) return text("the forecast is not finite at step ", step + 1);
    if (norm > largest_norm) return text("the forecast runs away at step ", step + 1);
  }
  const auto rms = [&](double squares) {
    return std::sqrt(squares / static_cast<double>(stretch));
  };
  for (Index end = steps; end > stretch && !guided; end -= stretch) {
    const auto last = forecast.subspan((end - stretch) * modes, stretch * modes);
    if (rms(squared_norm(last)) < smallest_activity) {
      return text("the forecast has collapsed to the mean by step ", end);
    }
    if (rms(squared_distance(last, forecast.subspan((end - stretch - 1) * modes))) >
        largest_change) {
      return text("the forecast changes too fast by step ", end);
    }
  }
  return "";
}

}  // namespace podleap
