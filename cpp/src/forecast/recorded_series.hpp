#pragma once

#include <span>
#include <vector>

#include "podleap/field.hpp"

namespace podleap {

/// The coefficients of the snapshots that a model was fitted and validated on.
class RecordedSeries {
 public:
  /// The rows [first, end) follow each other in time. Those from `held_out` on are for validation.
  struct Run {
    Index first;
    Index held_out;
    Index end;
  };

  RecordedSeries() = default;
  /// `coefficients` is (rows, modes). Throws unless the runs lie in order within those rows.
  RecordedSeries(Index modes, std::vector<double> coefficients, std::vector<double> times,
                 std::vector<Run> runs);

  [[nodiscard]] Index modes() const { return modes_; }
  [[nodiscard]] Index rows() const { return std::ssize(times_); }
  [[nodiscard]] const std::vector<Run>& runs() const { return runs_; }
  [[nodiscard]] const Run& run_of(Index row) const;
  [[nodiscard]] double time(Index row) const { return times_[row]; }
  [[nodiscard]] const std::vector<double>& times() const { return times_; }
  /// The coefficients of `count` rows from `row` on.
  [[nodiscard]] std::span<const double> at(Index row, Index count = 1) const {
    return std::span(coefficients_).subspan(row * modes_, count * modes_);
  }

  /// The RMS norm of a row, and that of its change over one interval.
  [[nodiscard]] double fluctuation() const { return fluctuation_; }
  [[nodiscard]] double change() const { return change_; }
  [[nodiscard]] double largest_norm() const { return largest_norm_; }

 private:
  Index modes_ = 0;
  std::vector<double> coefficients_, times_;
  std::vector<Run> runs_;
  double fluctuation_ = 0, change_ = 0, largest_norm_ = 0;
};

}  // namespace podleap
