#pragma once

#include <cstdint>
#include <deque>
#include <limits>
#include <vector>

#include "learn/linear_map.hpp"
#include "learn/state_sketch.hpp"
#include "support/json.hpp"

namespace podleap {

/// Seeks the steady state that plain stepping would reach. It sees only sketches of the states, and
/// only rank 0 has one. Distances are relative to the state's norm.
class SteadySearch {
 public:
  enum class Step : std::uint8_t {
    watch,
    oscillating,
    unchanged,
    round_off,
    leap,
    keep,
    undo,
    settled
  };

  struct Context {
    double tolerance;
    Index depth;
    /// The precision of the host's fields.
    double epsilon;
    /// Whether the run goes on for long enough to judge a leap.
    bool may_leap;
    /// Changes whenever the solver may have, which makes what was seen before useless.
    Index stops_passed;
  };

  /// What follows a sample. `sample` is null if a leap has spoilt it. Nothing changes until
  /// `confirm` is called.
  Step decide(const Context& context, const StateSketch::Sums* sample);
  /// For a leap: how much of each earlier sample, less the latest, to add. The latest comes last.
  [[nodiscard]] const std::vector<double>& weights() const { return weights_; }
  /// Estimated, from the latest sample to the steady state. Infinite while it is not known.
  [[nodiscard]] double distance() const {
    return draft_.distance < unknown ? draft_.distance : std::numeric_limits<double>::infinity();
  }

  /// `written` is the state that a leap has left in the host's fields.
  void confirm(const StateSketch::Sums* written);

  /// The sketches that it remembers, and all else.
  [[nodiscard]] Matrix table() const;
  [[nodiscard]] Json save() const { return memory_; }
  void restore(const Json& saved, const Matrix& table);

 private:
  static constexpr double unknown = 1e300;
  /// A single fit to a few pairs may take a part of an oscillation for a decay.
  static constexpr Index calm_fits = 5;
  using Sketch = std::vector<double>;

  struct Memory {
    /// The state from which the solver now steps, the one before a leap, and the first.
    Sketch start, before_leap, origin;
    Index pairs = 0, stops_passed = 0;
    std::vector<double> largest_norms;  // of each group
    double extent = 0;                  // how far the state has come from the first
    double trust = 1;                   // the share of the longest leap that is allowed now
    double last_step = 0, amplification = 0, distance = unknown;
    /// During probation, the leap's length and the step beyond which it is undone. Otherwise 0.
    double leap_length = 0, largest_step = 0;
    Index setbacks = 0;  // leaps undone in a row
    /// Leaps undone within the tolerance, where the map is linear: the solver's own noise.
    Index noisy_leaps = 0;
    double unexplained = 0;  // of the step, in the latest fit
    /// Fits that showed a large oscillation, samples until the next fit, and fits that must show
    /// none.
    Index oscillations = 0, rest = 0, calm_needed = calm_fits;
    /// The distance when it last changed tenfold, and the samples since.
    double milestone = unknown;
    Index since_milestone = 0;
    bool was_within = false, settled = false;

    NLOHMANN_DEFINE_TYPE_INTRUSIVE(Memory, start, before_leap, origin, pairs, stops_passed,
                                   largest_norms, extent, trust, last_step, amplification, distance,
                                   leap_length, largest_step, setbacks, noisy_leaps, unexplained,
                                   oscillations, rest, calm_needed, milestone, since_milestone,
                                   was_within, settled)
  };

  void weigh_groups(const StateSketch::Sums& sample);
  [[nodiscard]] double between(const Sketch& one, const Sketch& other) const;
  void start_over(const Sketch& origin);
  Step undo();
  [[nodiscard]] LinearMap fit(const Context& context) const;
  [[nodiscard]] bool oscillates(const LinearMap& map);
  [[nodiscard]] bool has_arrived(const Context& context, const LinearMap& map);
  Step search(const Context& context, const Sketch& state, bool on_probation);
  Step plan_leap(const LinearMap& map);

  Memory memory_, draft_;
  /// States one interval apart. The last `pairs` of them count.
  std::deque<Sketch> starts_, results_;
  bool added_ = false;  // whether the last of those awaits `confirm`
  std::vector<double> scales_, weights_;
};

}  // namespace podleap
