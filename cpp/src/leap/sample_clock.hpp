#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>

#include "podleap/field.hpp"

namespace podleap {

/// Counts the sampling times origin + k * interval as the host steps through them.
class SampleClock {
 public:
  /// Without an origin, the first time seen is one.
  SampleClock(double interval, std::optional<double> origin);

  [[nodiscard]] double interval() const { return interval_; }
  [[nodiscard]] bool has_started() const { return latest_.has_value(); }
  [[nodiscard]] bool has_sampled() const { return any_taken_; }
  /// The number of the sample that is due now or next, and its time.
  [[nodiscard]] Index next() const { return next_; }
  [[nodiscard]] double time_of(Index sample) const;
  /// How many sampling times lie after the next one, up to `until`.
  [[nodiscard]] Index samples_until(double until) const;

  double limit_step(double time, double dt);
  /// Throws if `time` is past a sample that was not taken.
  bool due(double time);
  /// Marks the next sample as taken, and this many more as leapt over.
  void take(Index leapt = 0);
  /// Marks the next sample as taken at `time`, which may be any later one, until `rewind_to`.
  void detour(double time);
  /// Goes back to just after a sample that was taken at `time`.
  void rewind_to(Index sample, double time);

  [[nodiscard]] nlohmann::json save() const;
  void restore(const nlohmann::json& saved);

 private:
  void see(double time);
  [[nodiscard]] double tolerance() const;
  void notice_feedback(double dt);

  double interval_;
  std::optional<double> origin_;
  std::optional<double> latest_;
  double step_ = 0;
  Index next_ = 0;
  bool any_taken_ = false;
  double shift_ = 0;  // of all sampling times, during a detour

  /// The last step given, the one before, and how much longer than that the host had asked for.
  double given_ = 0, given_before_ = 0, growth_ = 0;
  bool host_grows_our_steps_ = false;
};

}  // namespace podleap
