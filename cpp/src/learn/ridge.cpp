#include "learn/ridge.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>

#include "norms.hpp"
#include "support/hash.hpp"
#include "support/matrix.hpp"

namespace podleap {
namespace {

constexpr std::array<Index, 8> usual_windows{1, 2, 3, 4, 6, 8, 12, 16};
constexpr std::array penalties{1e-12, 1e-10, 1e-8, 1e-6, 1e-5, 1e-4,
                               1e-3,  1e-2,  3e-2, 0.1,  0.3,  1.0};
constexpr Index most_inputs = 1024;
/// A longer window must do better than this to be preferred.
constexpr double worthwhile = 0.995;
/// Below this error the linear model leaves a network nothing to gain.
constexpr double solved = 2e-3;
constexpr double largest_kink_gain = 5;

/// The normal equations of one window, solved for any penalty.
class Regression {
 public:
  Regression(const RecordedSeries& series, Index window, Index ahead, double period) {
    const Index modes = series.modes(), channels = modes + (period > 0 ? 2 : 0);
    const auto starts = starts_in(training_spans(series), window, ahead);
    // The phase is of order one, so the coefficients are brought to that size.
    const double gain = std::sqrt(static_cast<double>(modes)) / (series.fluctuation() + 1e-300);
    for (Index n = 0; n < window * channels; ++n) gains_.push_back(n % channels < modes ? gain : 1);
    Matrix inputs(std::ssize(starts), window * channels), targets(inputs.rows, ahead * channels);
    for (Index n = 0; const Index start : starts) {
      for (Index lag = 0; lag < window; ++lag) {
        const Index row = start - window + lag;
        const auto into = inputs[n].subspan(lag * channels, channels);
        std::ranges::transform(series.at(row), into.begin(),
                               [&](double value) { return gain * value; });
        if (period == 0) continue;
        into[modes] = std::cos(2 * std::numbers::pi * series.time(row) / period);
        into[modes + 1] = std::sin(2 * std::numbers::pi * series.time(row) / period);
      }
      // The engine supplies the phase, so its targets stay zero.
      for (Index step = 0; step < ahead; ++step)
        std::ranges::copy(series.at(start + step), &targets(n, step * channels));
      ++n;
    }
    input_means_ = inputs.centre();
    target_means_ = targets.centre();
    SymmetricEigen normal(transposed_times(inputs, inputs));
    squares_ = std::move(normal.values);
    vectors_ = std::move(normal.vectors);
    moments_ = vectors_ * transposed_times(inputs, targets);
  }

  /// The matrix (outputs, inputs), then the bias.
  [[nodiscard]] std::vector<float> parameters(double penalty) const {
    const double added = penalty * std::reduce(squares_.begin(), squares_.end()) /
                         static_cast<double>(squares_.size());
    Matrix damped = moments_;
    for (Index row = 0; row < damped.rows; ++row) {
      for (double& value : damped[row]) value /= std::max(squares_[row], 0.0) + added + 1e-300;
    }
    const Matrix matrix = transposed_times(damped, vectors_);
    std::vector<float> values;
    values.reserve(matrix.values.size() + matrix.rows);
    for (Index n = 0; n < std::ssize(matrix.values); ++n)
      values.push_back(static_cast<float>(matrix.values[n] * gains_[n % matrix.columns]));
    for (Index row = 0; row < matrix.rows; ++row)
      values.push_back(static_cast<float>(
          target_means_[row] -
          std::inner_product(input_means_.begin(), input_means_.end(), matrix[row].begin(), 0.0)));
    return values;
  }

 private:
  std::vector<double> gains_, input_means_, target_means_, squares_;
  Matrix vectors_, moments_;
};

/// By how much a forecaster magnifies an offset between the halves of its window. After each leap
/// one half is forecast and the other the solver's, so a large gain feeds on its own errors.
double kink_gain(const Forecaster& forecaster, const RecordedSeries& series,
                 const Validation& validation) {
  constexpr Index steps = 100;
  const Index modes = series.modes(), window = forecaster.shape.window,
              members = std::min<Index>(std::ssize(validation.starts()), 8);
  const double size = 1e-2 * series.fluctuation() / std::sqrt(static_cast<double>(modes));
  Histories histories(series, std::span(validation.starts()).first(members), window);
  Rollout rollout(forecaster);
  const auto plain = histories.continued(rollout, steps);
  for (Index n = 0; n < std::ssize(histories.windows); ++n) {
    if (n / modes % window >= (window + 1) / 2) continue;
    histories.windows[n] += (hash(n / (window * modes), n % modes) & 1) == 0 ? size : -size;
  }
  const auto kinked = histories.continued(rollout, steps);
  std::vector<double> squares(steps);
  for (Index n = 0; n < std::ssize(plain); ++n)
    squares[n / modes % steps] += std::pow(kinked[n] - plain[n], 2);
  const double largest = std::isnan(squares.back()) ? squares.back() : std::ranges::max(squares);
  return std::sqrt(largest / static_cast<double>(members * modes)) / size;
}

/// The fits come window by window, shortest first. Null if there is none.
const LinearFit* best_of(const std::vector<std::vector<LinearFit>>& fits) {
  const auto score = [](const LinearFit& fit) { return score_of(fit.errors); };
  const LinearFit* best = nullptr;
  for (const auto& of_window : fits) {
    const auto found = std::ranges::min_element(of_window, {}, score);
    if (found != of_window.end() && (best == nullptr || score(*found) < worthwhile * score(*best)))
      best = &*found;
  }
  return best;
}

}  // namespace

Forecaster LinearFit::forecaster() const {
  Forecaster made(section);
  made.parameters = parameters;
  return made;
}

std::vector<Index> linear_windows(const RecordedSeries& series, bool forced) {
  const Index longest = std::min(longest_of(training_spans(series)) / 4,
                                 most_inputs / (series.modes() + (forced ? 2 : 0)));
  return {usual_windows.begin(),
          std::ranges::upper_bound(usual_windows, std::max<Index>(longest, 1))};
}

LinearFit fit_linear(const RecordedSeries& series, const Validation& validation,
                     const std::vector<Index>& windows, Index ahead, const Json& forcing) {
  const double period = forcing.is_null() ? 0 : forcing.at("period").get<double>();
  const Index channels = series.modes() + (period > 0 ? 2 : 0);
  const Json layers = Json::array({Json{{"type", "flatten"}},
                                   Json{{"type", "linear"}, {"outputs", ahead * channels}},
                                   Json{{"type", "reshape"}, {"steps", ahead}}});
  std::vector<std::vector<LinearFit>> fits;
  for (const Index window : windows) {
    const Regression regression(series, window, ahead, period);
    fits.emplace_back();
    for (const double penalty : penalties) {
      LinearFit fit{.section = {{"name", "linear"},
                                {"modes", series.modes()},
                                {"window", window},
                                {"ahead", ahead},
                                {"forcing", forcing},
                                {"layers", layers},
                                {"training", {{"penalty", penalty}}}},
                    .parameters = regression.parameters(penalty),
                    .errors = {}};
      const Forecaster forecaster = fit.forecaster();
      Rollout rollout(forecaster);
      fit.errors = validation.errors(rollout);
      fits.back().push_back(std::move(fit));
    }
  }
  LinearFit best = *best_of(fits);
  const double lowest = score_of(best.errors);
  if (lowest >= solved) return best;
  // It is good enough to leap along the trajectory, so it must also be steady at a kink.
  for (auto& of_window : fits)
    std::erase_if(of_window, [&](const LinearFit& fit) {
      return !(kink_gain(fit.forecaster(), series, validation) <= largest_kink_gain);
    });
  if (const LinearFit* steady = best_of(fits)) best = *steady;
  best.section["training"]["lowest_error"] = lowest;
  return best;
}

}  // namespace podleap
