#include "leap/sample_clock.hpp"

#include <algorithm>
#include <cmath>

#include "support/failure.hpp"
#include "support/json.hpp"

namespace podleap {
namespace {

constexpr double round_off = 1e-6;  // of an interval or a step
constexpr double most_samples = 1e15;

}  // namespace

SampleClock::SampleClock(double interval, std::optional<double> origin)
    : interval_(interval), origin_(origin) {
  if (!std::isfinite(interval) || interval <= 0) {
    refuse("the sampling interval is ", interval, ", but must be positive.");
  }
  if (origin && !std::isfinite(*origin)) refuse("the start of sampling is ", *origin, ".");
}

double SampleClock::time_of(Index sample) const {
  return origin_.value_or(0) + static_cast<double>(sample) * interval_ + shift_;
}

/// A host that adds up millions of fixed steps drifts, so allow a small part of its step.
double SampleClock::tolerance() const {
  return std::clamp(0.1 * step_, round_off * interval_, 1e-3 * interval_);
}

void SampleClock::see(double time) {
  if (!std::isfinite(time)) refuse("the time is ", time, ".");
  if (!latest_) {
    if (!origin_) origin_ = time;
    const double passed = std::ceil((time - *origin_) / interval_ - round_off);
    next_ = static_cast<Index>(std::clamp(passed, 0.0, most_samples));
  } else if (any_taken_ && time < time_of(next_ - 1) - 1e-3 * interval_) {
    refuse("time went back to ", time, ", before the last sample at ", time_of(next_ - 1),
           ". After a leap, take the time from the event.");
  } else if (time > *latest_ + round_off * interval_) {
    step_ = time - *latest_;
  }
  latest_ = time;
}

/// Some controllers ask for a fixed factor more than the last step, whatever that was.
void SampleClock::notice_feedback(double dt) {
  const double growth = given_ > 0 ? dt / given_ : 0;
  if (growth > 1 && std::abs(growth - growth_) < round_off * growth &&
      std::abs(given_ - given_before_) > 100 * round_off * given_)
    host_grows_our_steps_ = true;
  growth_ = growth;
  given_before_ = given_;
}

double SampleClock::limit_step(double time, double dt) {
  if (!std::isgreater(dt, 0)) refuse("the time step is ", dt, ", but must be positive.");
  const bool at_sample = due(time);
  // A loop that samples after each step never looks at the time at which it starts.
  if (at_sample && !any_taken_ && step_ == 0) ++next_;
  const double to_next = time_of(next_) - time;
  const double remaining = to_next > tolerance() ? to_next : to_next + interval_;
  notice_feedback(dt);
  // Equal steps would undo such a controller's growth each time, and lock it at a short step.
  const bool in_full = host_grows_our_steps_ && remaining - dt > interval_ / 2;
  return given_ = in_full ? dt : remaining / std::max(1.0, std::ceil(remaining / dt - round_off));
}

bool SampleClock::due(double time) {
  see(time);
  const double late = time - time_of(next_);
  if (late > tolerance()) {
    refuse("the sample at t = ", time_of(next_), " was missed: the time is now ", time,
           ". Take each step from limit_step, or a fixed one that divides the interval ", interval_,
           ", and sample whenever one is due.");
  }
  return late >= -tolerance();
}

Index SampleClock::samples_until(double until) const {
  if (std::isnan(until)) refuse("until is NaN.");
  const double samples = std::floor((until - time_of(next_)) / interval_ + round_off);
  return static_cast<Index>(std::clamp(samples, 0.0, most_samples));
}

void SampleClock::take(Index leapt) {
  if (leapt > 0) latest_ = time_of(next_ + leapt);
  next_ += 1 + leapt;
  any_taken_ = true;
}

void SampleClock::detour(double time) {
  shift_ = time - time_of(next_);
  latest_ = time;
  take();
}

void SampleClock::rewind_to(Index sample, double time) {
  shift_ = 0;
  latest_ = time;
  next_ = sample + 1;
}

Json SampleClock::save() const {
  if (!latest_ || !origin_) return {};
  return {{"origin", *origin_},      {"latest", *latest_},
          {"step", step_},           {"next", next_},
          {"any_taken", any_taken_}, {"shift", shift_},
          {"given", given_},         {"given_before", given_before_},
          {"growth", growth_},       {"host_grows_our_steps", host_grows_our_steps_}};
}

void SampleClock::restore(const Json& saved) {
  if (saved.is_null()) return;
  origin_ = saved.at("origin").get<double>();
  latest_ = saved.at("latest").get<double>();
  step_ = saved.at("step");
  next_ = saved.at("next");
  any_taken_ = saved.at("any_taken");
  shift_ = saved.value("shift", 0.0);
  given_ = saved.value("given", 0.0);
  given_before_ = saved.value("given_before", 0.0);
  growth_ = saved.value("growth", 0.0);
  host_grows_our_steps_ = saved.value("host_grows_our_steps", false);
}

}  // namespace podleap
