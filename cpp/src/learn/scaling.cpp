#include "learn/scaling.hpp"

#include <algorithm>
#include <cmath>

namespace podleap {
namespace {

/// A group is steady if it varies by less than these shares of its size or of the liveliest group.
constexpr double steady = 1e-3, negligible_share = 1e-7;
/// Of a group's mean variance. It keeps points that never moved from having an infinite say.
constexpr double variance_floor = 1e-3;

}  // namespace

std::vector<double> group_factors(std::span<const double> variances,
                                  std::span<const double> mean_squares) {
  std::vector<double> factors(variances.size(), 1);
  for (std::size_t group = 0; group < factors.size() && factors.size() > 1; ++group) {
    const double rms = std::max(fluctuation_of(variances[group], mean_squares[group]),
                                negligible_share * std::sqrt(std::ranges::max(variances)));
    if (rms > 0) factors[group] = 1 / rms;
  }
  return factors;
}

double fluctuation_of(double variance, double mean_square) {
  return std::sqrt(std::max(variance, steady * steady * mean_square));
}

std::vector<float> anomaly_weights(const Layout& layout, std::span<const Slab::Run> parts,
                                   std::span<const double> weights,
                                   std::span<const double> variance, double fluctuation,
                                   const Communicator& comm) {
  const auto groups = layout.group_numbers();
  std::vector<double> volumes(layout.group_count());
  for (std::size_t field = 0; field < parts.size(); ++field) {
    for (const double weight : weights.subspan(parts[field].first, parts[field].count))
      volumes[groups[field]] += weight * std::pow(layout.fields[field].scale, 2);
  }
  comm.sum(volumes);
  std::vector<float> result(weights.size());
  const double root_of_size = std::sqrt(static_cast<double>(layout.size()));
  for (std::size_t field = 0; field < parts.size(); ++field) {
    // Groups are scaled alike, so a steady one is judged by the variance of the others.
    const double floor = variance_floor * fluctuation * fluctuation / volumes[groups[field]];
    for (Index n = parts[field].first; n < parts[field].first + parts[field].count; ++n) {
      if (weights[n] > 0)
        result[n] = static_cast<float>(std::min(1 / ((variance[n] + floor) * root_of_size), 1e30));
    }
  }
  return result;
}

}  // namespace podleap
