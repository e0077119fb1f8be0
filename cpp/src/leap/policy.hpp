#pragma once

#include <cstdint>

#include "leap/decision.hpp"
#include "leap/settings.hpp"
#include "rom/calibration.hpp"

namespace podleap {

/// The settings and the model's calibration, resolved into one schedule.
struct Schedule {
  Schedule(const Settings& settings, const Calibration& calibration);

  bool fixed;
  bool follows_trajectory;
  /// Of a cycle when all goes well. The last DNS snapshot is the one from which it leaps.
  Index dns_snapshots;
  Index leap_snapshots = 0;
  bool meets_aim = false;
};

/// What a sample shows: a state like the recording, one unlike it that the solver has found, or one
/// that a leap may have spoilt.
enum class Finding : std::uint8_t { familiar, news, fault };

/// Notices growth or quick decay in what the modes miss. A leap would hold it still, so leaps wait.
struct GrowthWatch {
  /// `noise` is the most by which the residual varies in the recording.
  void observe(double residual, double noise, Index shortest_wait);
  [[nodiscard]] bool is_growing() const { return wait > 0; }
  [[nodiscard]] bool is_decaying() const { return decay_wait > 0; }

  /// Growth is a new high above the reference, since a residual may swing with the flow. After a
  /// long time without one, the highest of that time becomes the reference.
  double reference = -1;
  double highest = 0;
  Index age = 0;
  Index wait = 0;
  /// Decay is a clear new low for the whole run, so the waits for it are few.
  double lowest = -1;
  Index decay_wait = 0;
};

/// When to leap, how far, and when to undo it. It knows nothing of MPI or fields.
struct Policy {
  /// Called once per sample. `missing` is how many snapshots the forecaster's window lacks, and
  /// `room` how many remain of the run. A plan to leap must be answered by `leap` or `decline`.
  Decision observe(const Schedule& schedule, Finding finding, Index missing, Index room);
  void leap(const Decision& plan) { probation_left = plan.probation; }
  void decline(const Schedule& schedule);

  [[nodiscard]] bool on_probation() const { return probation_left > 0; }
  [[nodiscard]] bool trusts(const Schedule& schedule, Index window) const;

  bool started = false;
  /// Each level halves the leap, and lengthens probation and the wait after a setback.
  int caution = 0;
  /// Plausible samples still needed before a leap.
  Index wait = 0;
  Index probation_left = 0;
  Index since_commit = 0;
};

}  // namespace podleap
