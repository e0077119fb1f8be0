#include "learn/validation.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <limits>

#include "norms.hpp"

namespace podleap {
namespace {

Spans spans_of(const RecordedSeries& series, Index RecordedSeries::Run::* first,
               Index RecordedSeries::Run::* end) {
  Spans spans;
  for (const auto& run : series.runs())
    spans.push_back({.history = run.first, .first = run.*first, .end = run.*end});
  return spans;
}

}  // namespace

using Run = RecordedSeries::Run;
Spans training_spans(const RecordedSeries& series) {
  return spans_of(series, &Run::first, &Run::held_out);
}
Spans held_out_spans(const RecordedSeries& series) {
  return spans_of(series, &Run::held_out, &Run::end);
}
Spans whole_spans(const RecordedSeries& series) { return spans_of(series, &Run::first, &Run::end); }

Index longest_of(const Spans& spans) {
  Index longest = 0;
  for (const Span& span : spans) longest = std::max(longest, span.end - span.first);
  return longest;
}

std::vector<Index> starts_in(const Spans& spans, Index window, Index steps, Index most) {
  std::vector<Index> every;
  for (const Span& span : spans) {
    for (Index row = std::max(span.first, span.history + window); row + steps <= span.end; ++row)
      every.push_back(row);
  }
  if (std::ssize(every) <= most) return every;
  std::vector<Index> some(most);
  for (Index n = 0; n < most; ++n)
    some[n] = every[(n * (std::ssize(every) - 1) + (most - 1) / 2) / (most - 1)];
  return some;
}

Histories::Histories(const RecordedSeries& series, std::span<const Index> starts, Index window) {
  for (const Index start : starts) {
    std::ranges::copy(series.at(start - window, window), std::back_inserter(windows));
    times.push_back(series.time(start - 1));
  }
}

std::vector<double> Histories::continued(Rollout& rollout, Index steps) const {
  std::vector<double> future(times.size() * steps * rollout.forecaster().modes);
  if (!times.empty()) rollout.run(windows.data(), std::ssize(times), steps, future.data(), times);
  return future;
}

Validation::Validation(const RecordedSeries& series, Index longest_window)
    : series_(series),
      steps_(std::clamp<Index>(longest_of(held_out_spans(series)) / 2, 1, 10)),
      starts_(starts_in(held_out_spans(series), longest_window, steps_, 300)) {}

std::vector<double> Validation::errors(Rollout& rollout) const {
  const auto forecast =
      Histories(series_, starts_, rollout.forecaster().shape.window).continued(rollout, steps_);
  std::vector<double> errors;
  for (Index step = 0; step < steps_; ++step) {
    double missed = 0, total = 0;
    for (Index n = 0; const Index start : starts_) {
      const auto truth = series_.at(start + step);
      missed += squared_distance(truth,
                                 std::span(forecast).subspan((n++ * steps_ + step) * truth.size()));
      total += squared_norm(truth);
    }
    const double error = std::sqrt(missed / total);
    errors.push_back(std::isnan(error) ? std::numeric_limits<double>::infinity() : error);
  }
  return errors;
}

double score_of(const std::vector<double>& errors) {
  double sum = 0;
  for (const double error : errors) sum += std::log(error + 1e-12);
  return std::exp(sum / static_cast<double>(errors.size()));
}

}  // namespace podleap
