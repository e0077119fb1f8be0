#pragma once

#include <optional>
#include <vector>

#include "leap/sample_clock.hpp"

namespace podleap {

struct LastLeap {
  Index sample = 0;
  double start = 0;
  /// The time that the host was given, if the leap is a replay. It has no forecast.
  std::optional<double> replayed_at{};
  /// As in its Event. Empty if it was rolled back.
  std::vector<double> coefficients{};

  /// The coefficients at any time inside it.
  [[nodiscard]] std::vector<double> at(double time, const SampleClock& clock, Index modes) const;
};

}  // namespace podleap
