#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "learn/ridge.hpp"
#include "learn/streaming_pod.hpp"
#include "rom/reduced_model.hpp"

namespace podleap {

/// Makes a model of the samples of a running solver, in bounded memory and with no file.
/// Calls are collective unless they say otherwise.
class Learner {
 public:
  struct Options {
    Index modes;
    /// The longest record, and the shortest from which a model may be taken.
    Index most_snapshots, fewest_snapshots;
    /// How many whole snapshots the model stores.
    Index stored_snapshots;
    double interval, period, tolerance;
    /// On rank 0: whether a model would be of use, and whether it follows the trajectory.
    std::function<bool(const Calibration&)> serves, follows_trajectory;
  };

  /// Returns a model once held-out samples show that it may leap.
  std::optional<ReducedModel> add(const StateMap& state, const std::vector<double>& sample,
                                  double time, const Options& options);
  /// Of the record so far, however good it is.
  ReducedModel model(const StateMap& state, const Options& options);

  /// These do not communicate.
  [[nodiscard]] Index snapshots() const { return pod_.merged() + pod_.pending(); }
  /// Whether the record changes by no more than round-off. On rank 0.
  [[nodiscard]] bool is_steady() const;

  Json save(const StateMap& state, FolderWriter& folder) const;
  void restore(const StateMap& state, const Json& section, const Folder& folder);

 private:
  /// A forecaster for the record, on rank 0.
  struct Fit {
    RecordedSeries series;
    std::vector<double> energies;
    double fluctuation = 0;
    LinearFit linear;
    Calibration calibration;
  };

  void store(const StateMap& state, const std::vector<double>& sample, Index most);
  void drop_stored(Index first, Index count);
  [[nodiscard]] Index modes(const Options& options) const;
  [[nodiscard]] bool modes_suffice(const Options& options) const;
  [[nodiscard]] Fit fit(const Options& options) const;
  ReducedModel assemble(const StateMap& state, const Options& options, Fit fit);

  StreamingPod pod_;
  /// Pairs of whole snapshots one interval apart, and their numbers among all that were seen.
  SlabRows<float> stored_;
  std::vector<Index> stored_numbers_;
  double first_time_ = 0;
  Index seen_ = 0, next_attempt_ = 0;
};

}  // namespace podleap
