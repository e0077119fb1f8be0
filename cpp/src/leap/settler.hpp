#pragma once

#include <vector>

#include "leap/decision.hpp"
#include "leap/settings.hpp"
#include "learn/steady_search.hpp"
#include "rom/slab_rows.hpp"

namespace podleap {

/// The aim "steady" on every rank: it keeps the latest samples, and combines them as the search on
/// rank 0 says. Such a leap changes the state, but not the time.
class Settler {
 public:
  /// Collective. `sample` is null if a leap has spoilt it.
  void observe(const StateMap& state, const std::vector<double>* sample);
  /// On rank 0. `room` counts the samples that are left.
  Decision decide(const Settings& settings, Index room, Index stops_passed);
  /// Collective. Keeps the sample, and writes the state of a leap into the host's fields.
  void carry_out(const StateMap& state, const Settings& settings, const Decision& decision);

  /// Both are collective.
  Json save(const StateMap& state, FolderWriter& folder) const;
  static Settler restore(const StateMap& state, const Json& section, const Folder& folder);

 private:
  [[nodiscard]] std::vector<double> combined(const StateMap& state) const;

  StateSketch sketch_;
  SteadySearch search_;
  SlabRows<double> samples_;
  const std::vector<double>* sample_ = nullptr;
  StateSketch::Sums sums_;
  double epsilon_ = 0;
};

}  // namespace podleap
