#pragma once

#include <algorithm>
#include <string>

#include "coupling/settings.hpp"

namespace podleap {

struct Plan {
  Index snapshots;  // to leap; 0 lets the solver go on
  std::string reason;
};

/// When to leap and how far. It knows nothing of MPI or fields.
class FixedSchedule {
 public:
  /// Called once per sample that the solver computed. `missing` is how many snapshots the
  /// forecaster's window still lacks, and `room` how many remain before the end of the run.
  Plan observe(const Settings& settings, Index missing, Index room) {
    ++since_leap_;
    const Index snapshots = std::min(settings.leap_snapshots, room);
    if (missing > 0) return {.snapshots = 0, .reason = "filling the window"};
    if (since_leap_ < settings.dns_snapshots || snapshots == 0) {
      return {.snapshots = 0, .reason = "scheduled DNS"};
    }
    since_leap_ = 0;
    return {.snapshots = snapshots, .reason = "scheduled leap"};
  }

 private:
  Index since_leap_ = 0;
};

}  // namespace podleap
