#pragma once

#include <vector>

#include "coupling/sample_clock.hpp"

namespace podleap {

struct LastLeap {
  Index sample = 0;
  double start = 0;
  /// As in its Event. Empty if it was rolled back.
  std::vector<double> coefficients{};

  /// The coefficients at any time inside it.
  [[nodiscard]] std::vector<double> at(double time, const SampleClock& clock, Index modes) const;
};

}  // namespace podleap
