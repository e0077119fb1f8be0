#include "learn/calibrate.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "forecast/guide.hpp"
#include "learn/validation.hpp"
#include "norms.hpp"
#include "support/matrix.hpp"

namespace podleap {
namespace {

constexpr Index shortest_leap = 4, usual_stretch = 8;
/// Over the largest in the recording, since a longer run finds larger states.
constexpr double norm_margin = 1.25;
/// Standard deviations of the logarithm on held-out rows: 3e-5 false alarms a sample if log-normal.
constexpr double alarm_deviations = 4;

struct Calibrator {
  Rollout& rollout;
  const RecordedSeries& series;
  const FieldEnergies& energies;
  double tolerance;
  Index window = rollout.forecaster().shape.window;
  Spans held_out = held_out_spans(series), whole = whole_spans(series);

  [[nodiscard]] double residual(Index row) const {
    return std::sqrt(std::max(energies.of_rows[row] - squared_norm(series.at(row)), 0.0));
  }

  [[nodiscard]] double largest_residual() const {
    double largest = 0;
    for (Index row = 0; row < series.rows(); ++row) largest = std::max(largest, residual(row));
    const auto rows = starts_in(held_out, 0, 1);
    Matrix logarithms(std::ssize(rows), 1);
    std::ranges::transform(rows, logarithms.values.begin(), [&](Index row) {
      return std::log(residual(row) + 1e-6 * largest + 1e-300);
    });
    const double mean = logarithms.centre().front();
    const double deviation =
        std::sqrt(squared_norm(logarithms.values) / static_cast<double>(rows.size()));
    return std::clamp(std::exp(mean + alarm_deviations * deviation), 1.15 * largest, 2 * largest);
  }

  /// For how many of `steps` the field error, with what the modes cut off, stays within the
  /// tolerance; and the largest error over them.
  [[nodiscard]] std::pair<Index, double> steps_within(const Spans& spans, Index steps) const {
    const auto starts = starts_in(spans, window, steps, 16);
    const auto forecast = Histories(series, starts, window).continued(rollout, steps);
    double largest = 0;
    for (Index step = 0; step < steps; ++step) {
      double squares = 0;
      for (Index n = 0; const Index start : starts) {
        const auto own = std::span(forecast).subspan((n++ * steps + step) * series.modes());
        squares +=
            squared_distance(series.at(start + step), own) + std::pow(residual(start + step), 2);
      }
      const double error =
          std::sqrt(squares / static_cast<double>(starts.size())) / energies.fluctuation;
      if (!(error <= tolerance)) return {step, largest};
      largest = std::max(largest, error);
    }
    return {steps, largest};
  }

  [[nodiscard]] Index trajectory_snapshots() const {
    const Index tested =
        std::clamp<Index>(3 * longest_of(held_out) / 4, 1, longest_calibrated_leap);
    if (const Index held = steps_within(held_out, tested).first; held < tested) return held;
    // The held-out rows ended first. Longer rollouts end in them, but start in the training rows.
    const Index steps =
        std::clamp(3 * (longest_of(whole) - window) / 4, tested, longest_calibrated_leap);
    Spans last_parts = whole;
    for (Span& span : last_parts) span.first = std::max(span.history, span.end - steps - tested);
    const auto [held, largest] = steps_within(last_parts, steps);
    if (held < steps) return std::max(held, tested);
    // So did the recording. A phase error grows linearly, so allow for twice that.
    const double further = std::clamp(0.5 * tolerance / std::max(largest, 1e-12), 1.0, 4.0);
    return std::min(static_cast<Index>(static_cast<double>(steps) * further),
                    longest_calibrated_leap);
  }

  [[nodiscard]] double share_captured(const Spans& spans) const {
    double captured = 0, total = 1e-300;
    for (const Index row : starts_in(spans, 0, 1)) {
      captured += squared_norm(series.at(row));
      total += energies.of_rows[row];
    }
    return captured / total;
  }

  /// Whether the runs' first and second halves are alike, and the modes serve beyond training.
  [[nodiscard]] bool is_stationary() const {
    Matrix sums(2, series.modes() + 2);  // of each half: the coefficients, the energy, and a count
    for (const Span& span : whole) {
      for (Index row = span.first; row < span.end; ++row) {
        const auto half = sums[2 * row < span.first + span.end ? 0 : 1];
        std::ranges::transform(series.at(row), half, half.begin(), std::plus());
        half[series.modes()] += energies.of_rows[row];
        ++half.back();
      }
    }
    for (Index half = 0; half < 2; ++half) {
      for (const double count = sums[half].back(); double& sum : sums[half]) sum /= count;
    }
    const double growth = sums(1, series.modes()) / std::max(sums(0, series.modes()), 1e-300);
    const double shift = std::sqrt(squared_distance(sums[0].first(series.modes()), sums[1]));
    return 0.4 < growth && growth < 2.5 && shift < 0.9 * energies.fluctuation &&
           share_captured(held_out) > 0.3 * share_captured(whole);
  }

  /// Whether guided rollouts have the recording's variance, and change at its pace.
  [[nodiscard]] bool keeps_statistics() const {
    constexpr Index steps = longest_calibrated_leap / 2;
    const Histories histories(series, starts_in(whole, window, 1, 8), window);
    const Index members = std::ssize(histories.times);
    Matrix guided(members * steps, series.modes()), recorded(series.rows(), series.modes());
    Guide(rollout, series)
        .run(histories.windows.data(), members, steps, guided.values.data(), 0, histories.times);
    std::ranges::copy(series.at(0, series.rows()), recorded.values.begin());
    double changes = 0;
    for (Index row = 0; row < guided.rows; ++row)
      changes += row % steps == 0 ? 0 : squared_distance(guided[row], guided[row - 1]);
    const auto variance = [](Matrix& rows) {
      rows.centre();
      return squared_norm(rows.values) / static_cast<double>(rows.rows);
    };
    const auto is_near_one = [](double ratio) { return 0.8 <= ratio && ratio <= 1.25; };
    return is_near_one(variance(guided) / variance(recorded)) &&
           is_near_one(std::sqrt(changes / static_cast<double>(members * (steps - 1))) /
                       series.change());
  }
};

}  // namespace

Calibration calibrate(Rollout& rollout, const RecordedSeries& series, const FieldEnergies& energies,
                      double tolerance) {
  const Calibrator measured{
      .rollout = rollout, .series = series, .energies = energies, .tolerance = tolerance};
  const Index stretch = std::min(usual_stretch, longest_of(measured.whole) - 1),
              trajectory = measured.trajectory_snapshots();
  double least_activity = std::numeric_limits<double>::infinity(), most_change = 0;
  for (const Index start : starts_in(measured.whole, 1, stretch)) {
    least_activity = std::min(least_activity, squared_norm(series.at(start, stretch)));
    most_change = std::max(
        most_change, squared_distance(series.at(start, stretch), series.at(start - 1, stretch)));
  }
  const auto rms = [&](double sum) { return std::sqrt(sum / static_cast<double>(stretch)); };
  const double largest_error = tolerance * energies.fluctuation;
  const bool stationary = measured.is_stationary();
  return {.trajectory_snapshots = trajectory >= shortest_leap ? trajectory : 0,
          .statistics_snapshots =
              stationary && measured.keeps_statistics() ? longest_calibrated_leap : 0,
          .largest_error = largest_error,
          .largest_norm = std::max(norm_margin * series.largest_norm(), largest_error),
          .largest_residual = std::max(measured.largest_residual(), largest_error),
          .stretch = stretch,
          .smallest_activity = stationary ? 0.6 * rms(least_activity) : 0,
          .largest_change = std::max(1.5 * rms(most_change), largest_error),
          .tolerance = tolerance,
          .stationary = stationary};
}

}  // namespace podleap
