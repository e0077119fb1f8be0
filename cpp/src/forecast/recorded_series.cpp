#include "forecast/recorded_series.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "norms.hpp"
#include "support/failure.hpp"

namespace podleap {

RecordedSeries::RecordedSeries(Index modes, std::vector<double> coefficients,
                               std::vector<double> times, std::vector<Run> runs)
    : modes_(modes),
      coefficients_(std::move(coefficients)),
      times_(std::move(times)),
      runs_(std::move(runs)) {
  const auto is_tame = [](double value) { return std::abs(value) < 1e30; };
  if (std::ssize(coefficients_) != rows() * modes || !std::ranges::all_of(coefficients_, is_tame) ||
      !std::ranges::all_of(times_, is_tame))
    refuse("the model's recorded coefficients and times are damaged.");
  Index reached = 0;
  bool in_order = true;
  for (const Run& run : runs_) {
    in_order =
        in_order && run.first == reached && run.first <= run.held_out && run.held_out <= run.end;
    reached = run.end;
  }
  if (!in_order || reached != rows())
    refuse("the model's spans do not cover its recorded coefficients.");

  double changes = 0;
  for (const Run& run : runs_) {
    for (Index row = run.first; row < run.end; ++row) {
      largest_norm_ = std::max(largest_norm_, std::sqrt(squared_norm(at(row))));
      if (row == run.first) continue;
      change_ += squared_distance(at(row), at(row - 1));
      ++changes;
    }
  }
  fluctuation_ =
      std::sqrt(squared_norm(coefficients_) / std::max(static_cast<double>(rows()), 1.0));
  change_ = std::sqrt(change_ / std::max(changes, 1.0));
}

const RecordedSeries::Run& RecordedSeries::run_of(Index row) const {
  return *std::ranges::upper_bound(runs_, row, {}, &Run::end);
}

}  // namespace podleap
