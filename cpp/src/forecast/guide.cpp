#include "forecast/guide.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <numbers>
#include <numeric>

#include "norms.hpp"
#include "support/failure.hpp"
#include "support/hash.hpp"

namespace podleap {
namespace {

/// An offset fades while the flow changes by this many times its RMS, so that a finely sampled
/// flow stays smooth; and over enough steps for the forecaster's skill to count.
constexpr double fade_fluctuations = 4, fewest_fade_steps = 12;
/// The forecaster has skill while its RMS error stays below this share of the flow's.
constexpr double skilful_error = 0.2;
/// Of the flow's RMS. States nearer than this may part exponentially, so they count as this far.
constexpr double smallest_gap = 0.05;
/// Segments last from one fade to this many.
constexpr double longest_segment = 2.25;
/// Balancing costs the square of this.
constexpr Index most_targets = 8192;
/// Against the state's RMS. It outweighs the state, so that a forcing's phase does not jump.
constexpr double phase_weight = 4;
/// Enough windows for an engine's products and threads, in bounded memory.
constexpr Index batch_values = Index{1} << 19;

double uniform(std::uint64_t key, Index counter) {
  return std::ldexp(static_cast<double>(hash(key, counter) >> 11), -53);
}

/// The largest share of `offset`, up to all of it, that leaves the norm of `state` within `limit`.
double share_within(std::span<const double> state, std::span<const double> offset, double limit) {
  const double square = squared_norm(offset);
  const double along = std::inner_product(state.begin(), state.end(), offset.begin(), 0.0);
  const double room = std::max(limit * limit - squared_norm(state), 0.0);
  return square + 2 * along <= room ? 1
                                    : (std::sqrt(along * along + square * room) - along) / square;
}

}  // namespace

std::span<const double> Guide::window_at(Index row) const {
  const Index window = rollout_.forecaster().shape.window;
  return series_.at(row + 1 - window, window);
}

void Guide::add_window(Index row) {
  std::ranges::copy(window_at(row), std::back_inserter(windows_));
  window_times_.push_back(series_.time(row));
}

/// States are alike if they and their one-step forecasts are.
void Guide::describe(std::span<const double> window, std::span<const double> next,
                     float* features) const {
  const double scale = 1 / std::max(series_.fluctuation(), 1e-300), far = 1e6;
  for (const auto part : {window.last(next.size()), next}) {
    for (const double value : part)
      *features++ =
          std::isnan(value) ? 0 : static_cast<float>(std::clamp(value * scale, -far, far));
  }
}

void Guide::set_phase(double time, float* features) const {
  const double period = rollout_.forecaster().period;
  if (period == 0) return;
  const double angle = 2 * std::numbers::pi * std::fmod(time / period, 1.0);
  features[width_ - 2] = static_cast<float>(phase_weight * std::cos(angle));
  features[width_ - 1] = static_cast<float>(phase_weight * std::sin(angle));
}

/// From some of `rows`, each of which has `most` recorded rows after it.
Index Guide::count_skilful_steps(std::span<const Index> rows, Index most) {
  const Index modes = series_.modes(), starts = std::min<Index>(std::ssize(rows), 32);
  const auto start = [&](Index n) { return rows[n * std::ssize(rows) / starts]; };
  windows_.clear();
  window_times_.clear();
  for (Index n = 0; n < starts; ++n) add_window(start(n));
  forecasts_.resize(starts * most * modes);
  rollout_.run(windows_.data(), starts, most, forecasts_.data(), window_times_);
  for (Index step = 0; step < most; ++step) {
    double squares = 0;
    for (Index n = 0; n < starts; ++n) {
      squares += squared_distance(series_.at(start(n) + 1 + step),
                                  std::span(forecasts_).subspan((n * most + step) * modes));
    }
    const double error = std::sqrt(squares / static_cast<double>(starts));
    if (!(error < skilful_error * series_.fluctuation())) return step;
  }
  return most;
}

void Guide::prepare() {
  const Index modes = series_.modes(), window = rollout_.forecaster().shape.window;
  std::vector<Index> rows;
  Index longest = 0;
  for (const auto& run : series_.runs()) {
    for (Index row = run.first + window - 1; row < run.end; ++row) rows.push_back(row);
    longest = std::max(longest, run.end - run.first - window);
  }
  if (longest < 2) refuse("this forecaster has no recording to guide a rollout with a seed.");
  const double wanted = fade_fluctuations * series_.fluctuation() / (series_.change() + 1e-300);
  fade_steps_ = static_cast<Index>(
      std::min(std::max(wanted, fewest_fade_steps), std::ceil(static_cast<double>(longest) / 8)));

  width_ = modes + rollout_.forecaster().shape.modes;
  features_.assign(series_.rows() * width_, 0);
  const Index batch = batch_values / (window * modes) + 1;
  for (Index first = 0; first < std::ssize(rows); first += batch) {
    const auto some = std::span(rows).subspan(first, std::min(batch, std::ssize(rows) - first));
    windows_.clear();
    window_times_.clear();
    for (const Index row : some) add_window(row);
    forecasts_.resize(some.size() * modes);
    rollout_.run(windows_.data(), std::ssize(some), 1, forecasts_.data(), window_times_);
    for (Index n = 0; const Index row : some) {
      describe(window_at(row), std::span(forecasts_).subspan(n++ * modes, modes),
               &features_[row * width_]);
      set_phase(series_.time(row), &features_[row * width_]);
    }
  }

  // A segment needs room for its own bridge, and then for the next one.
  const Index most_held = std::min(fade_steps_, longest / 8);
  std::erase_if(rows, [&](Index row) {
    return row + most_held + 2 * fade_steps_ >= series_.run_of(row).end;
  });
  skilful_steps_ = count_skilful_steps(rows, most_held);
  // At random, since every k-th row might miss whole phases of a period.
  const double kept = static_cast<double>(most_targets) / static_cast<double>(rows.size());
  std::erase_if(rows, [&](Index row) { return uniform(0, row) >= kept; });
  std::vector<float> targets;
  for (const Index row : rows)
    std::copy_n(&features_[row * width_], width_, std::back_inserter(targets));
  neighbours_.emplace(targets, std::move(rows), fade_steps_);
}

double Guide::fade(Index step) const {
  const double turn = static_cast<double>(step) / static_cast<double>(fade_steps_);
  return (1 + std::cos(std::numbers::pi * turn)) / 2;
}

/// Fades from what followed `from_row` into the segment.
void Guide::cross_fade(Index from_row, std::span<double> segment) const {
  const Index modes = series_.modes();
  for (Index h = 0; h < std::min(fade_steps_, std::ssize(segment) / modes); ++h) {
    const auto old = series_.at(from_row + 1 + h);
    const auto state = segment.subspan(h * modes, modes);
    const double share = fade(h);
    const double energy = share * squared_norm(old) + (1 - share) * squared_norm(state);
    for (Index m = 0; m < modes; ++m) state[m] += share * (old[m] - state[m]);
    // A blend of unlike states has less energy than either; of unrelated ones, half.
    const double gain = std::sqrt(std::min(energy / (squared_norm(state) + 1e-300), 2.0));
    for (double& value : state) value *= gain;
  }
}

/// Adds the fading offset to each member's first segment, whose window is in `windows_`.
void Guide::bridge(const double* history, Index members, Index steps, double* future) {
  const Index modes = series_.modes(), known = rollout_.forecaster().shape.window * modes;
  const Index bridged = std::min(skilful_steps_ + fade_steps_, steps);
  forecasts_.resize(own_forecasts_.size());
  rollout_.run(windows_.data(), members, bridged, forecasts_.data(), window_times_);
  offset_.resize(modes);
  for (Index member = 0; member < members; ++member) {
    const auto present = std::span(history + member * known, known).last(modes);
    // The forecaster knows no state larger than those recorded, so it may not invent one.
    const double limit = std::max(series_.largest_norm(), std::sqrt(squared_norm(present)));
    const auto recorded = std::span(windows_).subspan(member * known, known).last(modes);
    const double gap = std::max(std::sqrt(squared_distance(present, recorded)),
                                smallest_gap * series_.fluctuation());
    for (Index h = 0; h < bridged; ++h) {
      const Index first = (member * bridged + h) * modes;
      const double faded = fade(std::max<Index>(h - skilful_steps_, 0));
      for (Index m = 0; m < modes; ++m)
        offset_[m] = faded * (own_forecasts_[first + m] - forecasts_[first + m]);
      // No flow that is sampled often enough to forecast parts faster than this.
      const double widest = static_cast<double>(2 + h) * gap,
                   width = std::sqrt(squared_norm(offset_));
      const std::span state(future + (member * steps + h) * modes, modes);
      const double share =
          std::min(share_within(state, offset_, limit), width > widest ? widest / width : 1);
      for (Index m = 0; m < modes; ++m) state[m] += share * offset_[m];
    }
  }
}

void Guide::run(const double* history, Index members, Index steps, double* future,
                std::uint64_t seed, std::span<const double> times) {
  rollout_.check(history, members, steps, times);
  if (!neighbours_) prepare();
  if (members == 0 || steps == 0) return;
  const Forecaster& forecaster = rollout_.forecaster();
  const Index modes = forecaster.modes, known = forecaster.shape.window * modes;
  const Index bridged = std::min(skilful_steps_ + fade_steps_, steps);
  const double interval =
      forecaster.period > 0 ? forecaster.period / forecaster.period_in_snapshots : 0;
  own_forecasts_.resize(members * bridged * modes);
  rollout_.run(history, members, bridged, own_forecasts_.data(), times);
  present_.resize(width_);
  windows_.clear();
  window_times_.clear();

  for (Index member = 0; member < members; ++member) {
    const std::uint64_t key = hash(seed, member);
    const double start = forecaster.period > 0 ? times[member % times.size()] : 0;
    describe(std::span(history + member * known, known),
             std::span(own_forecasts_).subspan(member * bridged * modes, modes), present_.data());
    for (Index step = 0, row = -1; step < steps;) {
      if (rollout_interruption() != nullptr) rollout_interruption()();
      // The run's own phase, so that the small mismatches at the joins do not add up.
      set_phase(start + static_cast<double>(step) * interval, present_.data());
      const Index target = neighbours_->draw(present_, row, uniform(key, 2 * step));
      const double fades = 1 + (longest_segment - 1) * uniform(key, 2 * step + 1);
      const Index recorded = series_.run_of(target).end - 1 - target;
      const Index held = row < 0 ? skilful_steps_ : 0;
      const Index length =
          std::min({held + static_cast<Index>(fades * static_cast<double>(fade_steps_)),
                    recorded - fade_steps_, steps - step});
      const std::span segment(future + (member * steps + step) * modes, length * modes);
      std::ranges::copy(series_.at(target + 1, length), segment.begin());
      row < 0 ? add_window(target) : cross_fade(row, segment);
      step += length;
      row = target + length;
      std::copy_n(&features_[row * width_], width_, present_.begin());
    }
  }
  bridge(history, members, steps, future);
}

}  // namespace podleap
