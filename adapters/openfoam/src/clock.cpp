#include "clock.hpp"

#include <cmath>

namespace podleap::foam {
namespace {

using Foam::Time;

/// Time has no public way to change when it writes.
struct Schedule : Time {
  static auto& control(Time& time) { return time.*&Schedule::writeControl_; }
  static auto& interval(Time& time) { return time.*&Schedule::writeInterval_; }
  static auto& origin(Time& time) { return time.*&Schedule::startTime_; }
  static auto& due(Time& time) { return time.*&Schedule::writeTime_; }
  static auto& written(Time& time) { return time.*&Schedule::writeTimeIndex_; }
};

bool is_by_time(Time::writeControls control) {
  return control == Time::wcRunTime || control == Time::wcAdjustableRunTime;
}

}  // namespace

void Clock::jump_to(double time) {
  const double step = time_.deltaTValue();
  const double elapsed = time - time_.startTime().value();
  // On passing its first index, OpenFOAM would skip the function objects.
  time_.setTime(time, time_.startTimeIndex() + static_cast<Foam::label>(std::max(
                                                   std::lround((time - start_) / step), 0L)));
  Schedule::due(time_) = false;  // Or OpenFOAM would begin a folder for the new time.
  if (is_by_time(Schedule::control(time_)) || is_by_time(usual_))
    Schedule::written(time_) =
        static_cast<Foam::label>((elapsed + step / 2) / Schedule::interval(time_));
}

void Clock::count_writes_from(double origin) { Schedule::origin(time_) = origin; }

void Clock::hold_writes(bool held) {
  Time::writeControls& control = Schedule::control(time_);
  if (control != Time::wcNone) usual_ = control;
  if (usual_ != Time::wcUnknown) control = held ? Time::wcNone : usual_;
}

std::vector<double> Clock::write_times(double start, double end) const {
  const Time::writeControls control = Schedule::control(time_);
  const double step = time_.deltaTValue();
  if (control != Time::wcTimeStep && !is_by_time(control)) return {};
  const double apart = Schedule::interval(time_) * (control == Time::wcTimeStep ? step : 1);
  const double origin = control == Time::wcTimeStep ? time_.value() - time_.timeIndex() * step
                                                    : time_.startTime().value();
  std::vector<double> times;
  for (auto count = std::lround(std::ceil((start + step / 2 - origin) / apart));
       origin + count * apart < end + step / 2; ++count)
    times.push_back(std::min(origin + count * apart, end));
  return times;
}

}  // namespace podleap::foam
