#pragma once

#include <vector>

#include "Time.H"

namespace podleap::foam {

/// OpenFOAM's time, and its schedule for writing, neither of which expects jumps.
class Clock {
 public:
  explicit Clock(const Foam::Time& time)
      : time_(const_cast<Foam::Time&>(time)), start_(time.startTime().value()) {}

  void jump_to(double time);
  /// OpenFOAM counts its write times from the start, which after a restart may be out of turn.
  void count_writes_from(double origin);
  /// While held, the solver writes no time folder.
  void hold_writes(bool held);
  /// The times after `start`, up to `end`, at which the solver would have written.
  [[nodiscard]] std::vector<double> write_times(double start, double end) const;

  Foam::Time* operator->() const { return &time_; }

 private:
  Foam::Time& time_;
  double start_;
  Foam::Time::writeControls usual_ = Foam::Time::wcUnknown;  // while writes are held
};

}  // namespace podleap::foam
