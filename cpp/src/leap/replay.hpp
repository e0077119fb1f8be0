#pragma once

#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "fields/host_copy.hpp"
#include "rom/stored_snapshots.hpp"
#include "support/json.hpp"

namespace podleap {

/// Proves that the solver, as it is coupled, is the one that was recorded.
///
/// In a replay the solver gets a stored snapshot, runs one interval, and is rolled back. Its miss
/// is the distance from the recorded successor. A round replays three snapshots, the first twice.
/// Once one has passed, a single replay now and then keeps the proof alive.
class ReplayTest {
 public:
  /// What the test reads and never changes.
  struct Context {
    const RecordedSeries& series;
    const StoredSnapshots& stored;
    double interval;
    double period;  // of a forcing, or 0
    /// The largest defect that passes without an excuse.
    double tolerance;
    /// A miss above this would shorten leaps, so it is worth asking whether the solver excuses it.
    double harmless_miss;
    double largest_imbalance;
  };

  /// In place of a stored snapshot. With the first the host keeps its state, and after the rollback
  /// runs the same interval again. With the second it gets that state back, for a third run.
  static constexpr Index own_state = -1, previous_state = -2;

  /// The host gets `snapshot` at `time`.
  struct Replay {
    Index snapshot = -1;
    double time = 0;
  };

  /// Whether a replay must come before the next leap.
  [[nodiscard]] bool is_due() const;
  /// Why the last round failed, until it is time to try again. Otherwise empty.
  [[nodiscard]] std::string obstacle() const { return wait_ > 0 ? failure_ : ""; }
  [[nodiscard]] bool is_running() const { return running_; }
  [[nodiscard]] bool has_passed() const { return passed_; }
  [[nodiscard]] double defect() const { return defect_; }
  /// How fast the solver leaves the recorded trajectory, per interval.
  [[nodiscard]] double drift() const { return drift_; }
  /// Carried fields that remember their past, so that a leap would leave them behind.
  [[nodiscard]] const std::vector<std::string>& accumulating() const { return accumulating_; }

  /// Starts the next replay, unless none fits in the `room` samples left.
  std::optional<Replay> begin(const Context& context, std::span<const double> state, double now,
                              Index room);
  /// The host's fields before and after the snapshot was written.
  void written(HostSketch before, HostSketch after, double imbalance);
  /// Ends a replay with its result.
  void finish(const Context& context, std::span<const double> state, const HostSketch& sketch);
  /// Ends it without one.
  void abort(std::string_view why);
  /// For every sample outside a replay.
  void observe(const Context& context, std::span<const double> state);

  void count_leap(Index snapshots) { leapt_since_ += snapshots; }
  /// After a time at which the host may have changed.
  void revoke();

  /// Throws if a restored state does not fit.
  void check(const StoredSnapshots& stored, Index modes) const;
  NLOHMANN_DEFINE_TYPE_INTRUSIVE(ReplayTest, trials_, running_, passed_, ever_passed_, leapt_since_,
                                 wait_, failures_, failure_, defect_, drift_, own_spreads_,
                                 accumulating_)

 private:
  /// One replay of the round under way.
  struct Trial {
    Index snapshot = -1;
    double time = 0;
    double imbalance = 0;
    std::vector<double> start{}, result{}, second_result{};
    Sketches bound_before{}, bound_written{}, bound_after{}, carried_before{}, carried_after{};

    NLOHMANN_DEFINE_TYPE_INTRUSIVE(Trial, snapshot, time, imbalance, start, result, second_result,
                                   bound_before, bound_written, bound_after, carried_before,
                                   carried_after)
  };

  [[nodiscard]] std::optional<Replay> choose(const Context& context, std::span<const double> state,
                                             double now, Index room) const;
  [[nodiscard]] bool needs_repeat() const;
  [[nodiscard]] Index snapshots_replayed() const;
  [[nodiscard]] double miss(const Context& context) const;
  [[nodiscard]] double own_spread() const;
  [[nodiscard]] double allowed_miss(const Context& context) const;
  [[nodiscard]] std::string field_not_taken() const;
  [[nodiscard]] double spread_by_past() const;
  void keep_spreads(std::initializer_list<double> spreads);
  void find_accumulating();
  void conclude(const Context& context);
  void fail(std::string_view why);

  std::vector<Trial> trials_;
  bool running_ = false, passed_ = false, ever_passed_ = false;
  Index leapt_since_ = 0;
  /// Samples until a failed round is tried again. It doubles with each failure in a row.
  Index wait_ = 0, failures_ = 0;
  std::string failure_;
  double defect_ = 0, drift_ = 0;
  std::vector<double> own_spreads_;  // the latest few
  std::vector<std::string> accumulating_;
};

}  // namespace podleap
