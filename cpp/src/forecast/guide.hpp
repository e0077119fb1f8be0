#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "forecast/neighbours.hpp"
#include "forecast/recorded_series.hpp"
#include "forecast/rollout.hpp"

namespace podleap {

/// Rollouts with a seed: segments of the recording, joined where it comes near itself.
///
/// With a the recorded coefficients, F the plain rollout, and j a recorded state like the present,
/// the forecaster bridges the way into the first segment:
///
///     x(t + h) = a(j + h) + fade(h) [F_h(present window) - F_h(window j)]
///
/// A segment outlasts its fade, so it ends on a recorded state i, whose true future is known. That
/// bridges the next join better than any forecast, which would overshoot the recorded extremes:
///
///     x(t + h) ~ a(j + h) + fade(h) [a(i + h) - a(j + h)]
class Guide {
 public:
  /// Both must outlive it. The neighbours are found at the first rollout.
  Guide(Rollout& rollout, const RecordedSeries& series) : rollout_(rollout), series_(series) {}

  /// Like `Rollout::run`. The result depends on nothing but the arguments.
  void run(const double* history, Index members, Index steps, double* future, std::uint64_t seed,
           std::span<const double> times);

 private:
  void prepare();
  [[nodiscard]] Index count_skilful_steps(std::span<const Index> rows, Index most);
  void describe(std::span<const double> window, std::span<const double> next,
                float* features) const;
  void set_phase(double time, float* features) const;
  [[nodiscard]] std::span<const double> window_at(Index row) const;
  void add_window(Index row);
  [[nodiscard]] double fade(Index step) const;
  void cross_fade(Index from_row, std::span<double> segment) const;
  void bridge(const double* history, Index members, Index steps, double* future);

  Rollout& rollout_;
  const RecordedSeries& series_;
  Index fade_steps_ = 0, width_ = 0;
  Index skilful_steps_ = 0;      // for which the first offset holds before it fades
  std::vector<float> features_;  // of each recorded row that has a window
  std::optional<Neighbours> neighbours_;

  std::vector<float> present_;
  std::vector<double> own_forecasts_, windows_, window_times_, forecasts_, offset_;
};

}  // namespace podleap
