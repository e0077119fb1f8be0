#pragma once

// Rollouts from recorded windows, compared with what followed them.

#include <span>
#include <vector>

#include "forecast/recorded_series.hpp"
#include "forecast/rollout.hpp"

namespace podleap {

/// The rows [first, end) of one run, whose windows may reach back to `history`.
struct Span {
  Index history, first, end;
};
using Spans = std::vector<Span>;

Spans training_spans(const RecordedSeries& series);
Spans held_out_spans(const RecordedSeries& series);
Spans whole_spans(const RecordedSeries& series);
Index longest_of(const Spans& spans);

/// Rows with `window` rows before them and `steps` from them on; at most `most`, evenly spread.
std::vector<Index> starts_in(const Spans& spans, Index window, Index steps,
                             Index most = Index{1} << 40);

/// The window before each start, (starts, window, modes), and the time at which it ends.
struct Histories {
  Histories(const RecordedSeries& series, std::span<const Index> starts, Index window);
  [[nodiscard]] std::vector<double> continued(Rollout& rollout, Index steps) const;

  std::vector<double> windows, times;
};

/// Short rollouts from the same held-out starts for every forecaster.
class Validation {
 public:
  Validation(const RecordedSeries& series, Index longest_window);

  [[nodiscard]] const std::vector<Index>& starts() const { return starts_; }
  /// For each step, the RMS error of the coefficients over their RMS. Infinite once lost.
  [[nodiscard]] std::vector<double> errors(Rollout& rollout) const;

 private:
  const RecordedSeries& series_;
  Index steps_;
  std::vector<Index> starts_;
};

/// The geometric mean over the steps, in which a gain of 1% counts alike at any step.
double score_of(const std::vector<double>& errors);

}  // namespace podleap
