#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "fields/state_map.hpp"

namespace podleap {

/// Folds each group of fields into a short vector of signed sums (a count sketch). That is linear,
/// and nearly keeps the weighted norm of any combination of a few dozen states, on any partition.
class StateSketch {
 public:
  struct Sums {
    /// The sketches of the groups one after the other, and their lengths.
    std::vector<double> values;
    std::vector<Index> lengths;
    /// The exact norm of each group.
    std::vector<double> norms;
  };

  /// Collective.
  [[nodiscard]] Sums of(const StateMap& state, std::span<const double> slab);

 private:
  void prepare(const StateMap& state);

  int revision_ = 0;
  std::vector<Index> lengths_;
  /// For each value of the slab: where it goes, and its signed root of the weight.
  std::vector<std::int32_t> places_;
  std::vector<double> factors_;
};

}  // namespace podleap
