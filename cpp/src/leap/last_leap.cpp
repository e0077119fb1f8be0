#include "leap/last_leap.hpp"

#include <algorithm>

#include "support/failure.hpp"

namespace podleap {

std::vector<double> LastLeap::at(double time, const SampleClock& clock, Index modes) const {
  const Index count = std::ssize(coefficients) / modes;
  if (count == 0)
    refuse("fields_at needs a leap in time, but there was none or it was rolled back.");
  const double place = (time - start) / clock.interval(), slack = 1e-3;
  const double end = replayed_at.value_or(clock.time_of(sample + count - 1));
  if (!(place > -slack && (time - end) / clock.interval() < slack))
    refuse("t = ", time, " lies outside the last leap, from ", start, " to ", end, ".");
  // Lagrange interpolation through the nearest snapshots.
  const Index nodes = std::min<Index>(count, 6);
  const Index first =
      std::clamp<Index>(static_cast<Index>(place) + 1 - nodes / 2, 0, count - nodes);
  std::vector<double> result(modes);
  for (Index node = first; node < first + nodes; ++node) {
    double weight = 1;
    for (Index other = first; other < first + nodes; ++other) {
      if (other != node)
        weight *= (place - static_cast<double>(other)) / static_cast<double>(node - other);
    }
    for (Index m = 0; m < modes; ++m) result[m] += weight * coefficients[node * modes + m];
  }
  return result;
}

}  // namespace podleap
