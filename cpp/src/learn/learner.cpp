#include "learn/learner.hpp"

#include <algorithm>
#include <cmath>

#include "learn/calibrate.hpp"
#include "learn/scaling.hpp"
#include "learn/transient.hpp"
#include "norms.hpp"

namespace podleap {
namespace {

constexpr Index fewest_to_fit = 16;
/// A model is taken before the record is full only if it leaps this far, and twice the record.
constexpr Index early_leap = 200;
/// Of the largest singular value, and of the mean: what lies below is round-off.
constexpr double weakest_mode = 1e-5, steady_flow = 1e-5;

Index held_out_of(Index rows) { return rows / 4; }

}  // namespace

bool Learner::is_steady() const {
  const auto& record = pod_.record();
  return pod_.merged() > 0 && record.total_energy <= steady_flow * steady_flow *
                                                         record.mean_square *
                                                         static_cast<double>(pod_.merged());
}

Index Learner::modes(const Options& options) const {
  const auto& values = pod_.record().singular_values;
  return std::min<Index>(options.modes, std::ranges::count_if(values, [&](double value) {
                           return value > weakest_mode * values[0];
                         }));
}

void Learner::drop_stored(Index first, Index count) {
  stored_.rows.erase(stored_.rows.begin() + first, stored_.rows.begin() + first + count);
  stored_numbers_.erase(stored_numbers_.begin() + first, stored_numbers_.begin() + first + count);
}

/// Keeps the pairs about evenly spread over the record, however long that grows.
void Learner::store(const StateMap& state, const std::vector<double>& sample, Index most) {
  stored_.follow(state);
  const std::vector<Index>& numbers = stored_numbers_;
  if (numbers.size() % 2 == 0) {
    if (!numbers.empty() && (seen_ - numbers.back() + 1) * (most / 2) < snapshots()) return;
    while (std::ssize(numbers) + 2 > most) {
      // The pair whose neighbours are closest is missed least.
      const auto gap = [&](Index n) {
        return (n + 2 < std::ssize(numbers) ? numbers[n + 2] : seen_) - numbers[n - 2];
      };
      Index crowded = 2;
      for (Index n = 4; n < std::ssize(numbers); n += 2)
        crowded = gap(n) < gap(crowded) ? n : crowded;
      drop_stored(crowded, 2);
    }
  }
  state.comm().together([&] { stored_.rows.emplace_back(sample.begin(), sample.end()); });
  stored_numbers_.push_back(seen_);
}

/// Whether they held the latest snapshots within the tolerance, before they had seen them.
bool Learner::modes_suffice(const Options& options) const {
  const auto& record = pod_.record();
  const double variance = record.total_energy / static_cast<double>(pod_.merged());
  const double missed =
      std::ranges::max(std::span(record.missed_when_new).last(held_out_of(pod_.merged())));
  return std::sqrt(missed) <= options.tolerance * fluctuation_of(variance, record.mean_square);
}

Learner::Fit Learner::fit(const Options& options) const {
  const auto& record = pod_.record();
  const Index rows = pod_.merged(), count = modes(options), held_out = rows - held_out_of(rows);
  if (rows < fewest_to_fit)
    refuse("there is no model to save yet: only ", snapshots(),
           " snapshots have been seen since the transient.");
  if (count == 0) refuse("there is no model to save: the flow is steady.");
  std::vector<double> times(rows), energies(rows);
  for (Index row = 0; row < rows; ++row) {
    const auto coefficients = record.coefficients[row];
    times[row] = first_time_ + static_cast<double>(seen_ - snapshots() + row) * options.interval;
    const double missed = record.cut_off[row] + squared_norm(coefficients.subspan(count));
    // The first batch had no modes before it.
    const bool tested = row >= std::max(held_out, StreamingPod::batch);
    energies[row] = squared_norm(coefficients.first(count)) +
                    (tested ? std::max(record.missed_when_new[row], missed) : missed);
  }
  Fit fit{
      .series = RecordedSeries(count, record.coefficients.block(0, rows, 0, count).values,
                               std::move(times), {{.first = 0, .held_out = held_out, .end = rows}}),
      .energies = std::move(energies),
      .fluctuation =
          fluctuation_of(record.total_energy / static_cast<double>(rows), record.mean_square),
      .linear = {},
      .calibration = {}};
  const Json forcing = options.period > 0 ? Json{{"period", options.period},
                                                 {"snapshots", options.period / options.interval}}
                                          : Json();
  const auto windows = linear_windows(fit.series, options.period > 0);
  fit.linear = fit_linear(fit.series, Validation(fit.series, windows.back()), windows, 1, forcing);
  const Forecaster forecaster = fit.linear.forecaster();
  Rollout rollout(forecaster);
  fit.calibration =
      calibrate(rollout, fit.series, {.of_rows = fit.energies, .fluctuation = fit.fluctuation},
                options.tolerance);
  return fit;
}

ReducedModel Learner::model(const StateMap& state, const Options& options) {
  Fit fitted;
  state.comm().on_root([&] { fitted = fit(options); });
  return assemble(state, options, std::move(fitted));
}

std::optional<ReducedModel> Learner::add(const StateMap& state, const std::vector<double>& sample,
                                         double time, const Options& options) {
  if (seen_ == 0) first_time_ = time;
  const bool was_full = snapshots() >= options.most_snapshots;
  store(state, sample, options.stored_snapshots);
  pod_.add(state, sample);
  ++seen_;
  if (pod_.pending() < StreamingPod::batch && snapshots() < options.most_snapshots) return {};

  bool in_transient = false;
  pod_.merge(state, options.modes, [&](const Matrix& coordinates) {
    // A full record that gave no model makes room for a later one.
    const Index unwanted = was_full ? coordinates.rows - options.most_snapshots / 2
                                    : transient_in(coordinates, options.tolerance);
    in_transient = unwanted > 0;
    // A short record may show a drift that is none, so it must be left to grow.
    return std::clamp<Index>(coordinates.rows - std::min(seen_ / 4, options.most_snapshots / 2), 0,
                             unwanted);
  });
  const Index rows = pod_.merged(), gone = std::ranges::lower_bound(stored_numbers_, seen_ - rows) -
                                           stored_numbers_.begin();
  drop_stored(0, std::min(gone + gone % 2, std::ssize(stored_numbers_) / 2 * 2));

  const bool full = rows >= options.most_snapshots;
  std::optional<Fit> accepted;
  state.comm().on_root([&] {
    if (in_transient || is_steady() || rows < fewest_to_fit) return;
    // A model of a slow transient would hold the flow on a cycle that it is about to leave.
    const bool drifting = drifts(pod_.record().coefficients, options.tolerance);
    if (!full && (drifting || rows < options.fewest_snapshots || seen_ < next_attempt_ ||
                  !modes_suffice(options)))
      return;
    next_attempt_ = seen_ + rows / 4;
    Fit fitted = fit(options);
    const Calibration& found = fitted.calibration;
    const bool follows = options.follows_trajectory(found);
    const bool far = follows && found.trajectory_snapshots >=
                                    std::clamp(2 * rows, early_leap, longest_calibrated_leap);
    if (found.stationary && options.serves(found) && !(follows && drifting) && (full || far))
      accepted = std::move(fitted);
  });
  if (!state.comm().any(accepted.has_value())) return {};
  return assemble(state, options, std::move(accepted).value_or(Fit{}));
}

Json Learner::save(const StateMap& state, FolderWriter& folder) const {
  stored_.save("learning_snapshots", state, folder);
  return {{"pod", pod_.save(state, folder)},
          {"stored", stored_numbers_},
          {"first_time", first_time_},
          {"seen", seen_},
          {"next_attempt", next_attempt_}};
}

void Learner::restore(const StateMap& state, const Json& section, const Folder& folder) {
  stored_.load("learning_snapshots", state, folder);
  pod_.restore(state, section.at("pod"), folder);
  stored_numbers_ = section.at("stored").get<std::vector<Index>>();
  first_time_ = section.at("first_time");
  seen_ = section.at("seen");
  next_attempt_ = section.at("next_attempt");
  if (stored_numbers_.size() != stored_.rows.size() || !std::ranges::is_sorted(stored_numbers_))
    refuse("the checkpoint's stored snapshots are damaged.");
}

}  // namespace podleap
