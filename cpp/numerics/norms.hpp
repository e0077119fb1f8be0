#pragma once

#include <functional>
#include <numeric>
#include <span>

namespace podleap {

inline double squared_norm(std::span<const double> values) {
  return std::inner_product(values.begin(), values.end(), values.begin(), 0.0);
}

/// `other` may be longer.
inline double squared_distance(std::span<const double> one, std::span<const double> other) {
  return std::transform_reduce(one.begin(), one.end(), other.begin(), 0.0, std::plus(),
                               [](double a, double b) { return (a - b) * (a - b); });
}

}  // namespace podleap
