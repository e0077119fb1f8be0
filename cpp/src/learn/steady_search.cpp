#include "learn/steady_search.hpp"

#include <algorithm>
#include <cmath>

#include "support/failure.hpp"

namespace podleap {
namespace {

constexpr Index fewest_pairs = 4;
/// Of the extent: the longest leap, and the largest oscillation through which one may cut. Where a
/// larger one ends is for the solver to say: it may be a limit cycle, or swing between two states.
constexpr double longest_leap = 0.2, largest_oscillation = 0.02;
/// A leap may make a growing motion this many times as large, as stepping would in time.
constexpr double most_growth = 4;
/// A leap is undone if the next step exceeds the one before by more than this share of the leap.
constexpr double harmless_share = 0.1;
/// The fit has not seen all slow motions, so its amplification is too small.
constexpr double unseen_amplification = 3, amplification_memory = 0.98;
/// An instability that has had no time to grow shows only far below the tolerance. So the search
/// goes on down to this share of it, for as long as each digit takes only a few samples.
constexpr double last_check = 1e-4;
constexpr Index samples_per_digit = 6;
/// In units of the host's precision: the error of a state, and the steps that it may cause.
constexpr double state_round_off = 4, step_round_off = 30;

}  // namespace

/// Each group counts by its own norm, unless that has all but vanished.
void SteadySearch::weigh_groups(const StateSketch::Sums& sample) {
  auto& largest = draft_.largest_norms;
  largest.resize(sample.norms.size());
  std::ranges::transform(largest, sample.norms, largest.begin(), std::ranges::max);
  const double negligible = 1e-7 * std::ranges::max(largest) + 1e-100;
  scales_.clear();
  for (std::size_t group = 0; group < largest.size(); ++group) {
    const double norm = std::max({sample.norms[group], 1e-3 * largest[group], negligible});
    scales_.insert(scales_.end(), sample.lengths[group], 1 / norm);
  }
}

double SteadySearch::between(const Sketch& one, const Sketch& other) const {
  double sum = 0;
  for (std::size_t n = 0; n < scales_.size(); ++n)
    sum += std::pow(scales_[n] * (one[n] - other[n]), 2);
  return std::sqrt(sum);
}

void SteadySearch::start_over(const Sketch& origin) {
  Memory fresh;
  fresh.start = fresh.origin = origin;
  fresh.stops_passed = draft_.stops_passed;
  fresh.largest_norms = draft_.largest_norms;
  draft_ = std::move(fresh);
}

SteadySearch::Step SteadySearch::undo() {
  draft_.start = draft_.before_leap;
  draft_.trust = std::exchange(draft_.leap_length, 0) / (2 * longest_leap * draft_.extent);
  // Each costs the solver an interval, so wait ever longer. What was seen may be out of date, too.
  draft_.rest = (Index{1} << std::min<Index>(draft_.setbacks++, 10)) - 1;
  if (draft_.rest >= fewest_pairs) draft_.pairs = 0;
  return Step::undo;
}

LinearMap SteadySearch::fit(const Context& context) const {
  const auto scaled = [&](const std::deque<Sketch>& sketches) {
    Matrix rows(draft_.pairs, std::ssize(scales_));
    for (Index row = 0; row < rows.rows; ++row)
      std::ranges::transform(sketches[sketches.size() - rows.rows + row], scales_,
                             rows[row].begin(), std::multiplies());
    return rows;
  };
  const double round_off = state_round_off * context.epsilon;
  return {scaled(starts_), scaled(results_), draft_.extent + round_off, round_off};
}

/// The longer a flow has oscillated, the more rarely it is fitted, and the longer it must be calm.
bool SteadySearch::oscillates(const LinearMap& map) {
  const auto is_large = [&](const LinearMap::Motion& motion) {
    return motion.oscillates() && motion.size > largest_oscillation * draft_.extent;
  };
  if (std::ranges::any_of(map.motions(), is_large)) {
    draft_.rest = std::min<Index>(++draft_.oscillations / 4, 32);
    draft_.calm_needed = calm_fits + std::min<Index>(draft_.oscillations / 2, 12);
  }
  if (draft_.calm_needed > 0) --draft_.calm_needed;
  return draft_.calm_needed > 0;
}

bool SteadySearch::has_arrived(const Context& context, const LinearMap& map) {
  if (draft_.distance > context.tolerance) draft_.noisy_leaps = 0;
  // Noise, such as that of an iterative solver, looks like growth, and hides all further digits.
  if (draft_.noisy_leaps >= 2) return true;
  const bool within = draft_.distance <= context.tolerance &&
                      std::ranges::none_of(map.motions(), &LinearMap::Motion::grows);
  if (std::abs(std::log10(draft_.distance / draft_.milestone)) > 1) {
    draft_.milestone = draft_.distance;
    draft_.since_milestone = 0;
  }
  // What the fit cannot explain must decay too. If it stays, it may be a drift that never ends.
  const double before = std::exchange(draft_.unexplained, map.unexplained());
  const bool decays =
      map.unexplained() <=
      before * (1 - 0.1 / std::max(draft_.amplification, 1.0)) + step_round_off * context.epsilon;
  const bool confirmed = std::exchange(draft_.was_within, within) && within && decays;
  // Plain stepping takes 2.3 times the amplification for a digit. The less was skipped, the less
  // can hide.
  const double cheap = std::min<double>(samples_per_digit, draft_.amplification / 4);
  return confirmed && (draft_.distance <= last_check * context.tolerance ||
                       static_cast<double>(draft_.since_milestone) >= cheap);
}

/// Removes the motions that decay. Those that grow, it advances by a common time, so that the
/// state leaves a saddle on the side on which stepping would.
SteadySearch::Step SteadySearch::plan_leap(const LinearMap& map) {
  const double longest = draft_.trust * longest_leap * draft_.extent;
  double intervals = unknown, growth = 1;
  for (const auto& motion : map.motions()) {
    if (!motion.grows()) continue;
    const double factor = std::min(1 + longest / (2 * motion.size), most_growth);
    intervals = std::min(intervals, std::log(factor) / std::log(std::abs(motion.multiplier)));
  }
  weights_ = map.from_fixed_point();
  for (double& weight : weights_) weight = -weight;
  for (const auto& motion : map.motions()) {
    if (!motion.grows()) continue;
    const double factor = std::pow(std::abs(motion.multiplier), intervals);
    growth = std::max(growth, factor);
    for (std::size_t n = 0; n < weights_.size(); ++n) weights_[n] += factor * motion.weights[n];
  }
  const double length = map.length_of(weights_);
  if (!(length > draft_.last_step && std::isfinite(length))) return Step::watch;
  draft_.leap_length = std::min(length, longest);
  for (double& weight : weights_) weight *= draft_.leap_length / length;
  draft_.largest_step = growth * draft_.last_step + harmless_share * draft_.leap_length;
  draft_.before_leap = draft_.start;
  return Step::leap;
}

SteadySearch::Step SteadySearch::decide(const Context& context, const StateSketch::Sums* sample) {
  draft_ = memory_;
  if (std::exchange(added_, false)) starts_.pop_back(), results_.pop_back();
  if (sample == nullptr) {
    draft_.pairs = std::min(draft_.pairs, context.depth);
    return undo();
  }
  weigh_groups(*sample);
  const Sketch& state = sample->values;
  if (draft_.start.size() != state.size()) {
    start_over(state);
    return Step::watch;
  }
  const bool on_probation = draft_.leap_length > 0;
  const double step = between(state, draft_.start);
  const bool disturbed = draft_.settled && step > context.tolerance;
  if (disturbed || (!on_probation && std::exchange(draft_.stops_passed, context.stops_passed) !=
                                         context.stops_passed))
    start_over(Sketch(draft_.start));
  starts_.push_back(std::exchange(draft_.start, state));
  results_.push_back(state);
  added_ = true;
  draft_.pairs = std::min(draft_.pairs, context.depth) + 1;
  ++draft_.since_milestone;

  if (on_probation) {
    if (step > draft_.largest_step) {
      if (std::max(step, draft_.distance) <= context.tolerance) ++draft_.noisy_leaps;
      return undo();
    }
    draft_.leap_length = 0;
    draft_.setbacks = 0;
    draft_.trust = std::min(2 * draft_.trust, 1.0);
  }
  // Fields that stop dead are not the solver's any more. A converging one slows down first.
  if (step == 0 && (draft_.extent == 0 || draft_.last_step > std::sqrt(context.epsilon)) &&
      !on_probation)
    return Step::unchanged;
  draft_.last_step = step;
  draft_.extent = std::min(std::max(draft_.extent, between(state, draft_.origin)), 1.0);
  if (draft_.settled) {
    if (between(state, draft_.before_leap) <= context.tolerance) return Step::settled;
    draft_.settled = false;
  }
  return search(context, state, on_probation);
}

/// Once the latest sample has joined the pairs.
SteadySearch::Step SteadySearch::search(const Context& context, const Sketch& state,
                                        bool on_probation) {
  const Step idle = on_probation ? Step::keep : Step::watch;
  const double step = draft_.last_step;
  if (draft_.rest > 0) {
    --draft_.rest;
    return draft_.calm_needed > 0 && draft_.oscillations > 0 && !on_probation ? Step::oscillating
                                                                              : idle;
  }
  if (draft_.pairs < fewest_pairs) return idle;

  const LinearMap map = fit(context);
  draft_.amplification = std::max(amplification_memory * draft_.amplification, map.amplification());
  draft_.distance = std::max(map.length_of(map.from_fixed_point()) +
                                 unseen_amplification * draft_.amplification * map.unexplained(),
                             step);
  const bool arrived = has_arrived(context, map);
  const bool swinging = step > step_round_off * context.epsilon && oscillates(map);
  if (on_probation) return Step::keep;
  if (arrived && !swinging) {
    draft_.before_leap = state;
    draft_.settled = true;
    return Step::settled;
  }
  if (swinging) return draft_.oscillations > 0 ? Step::oscillating : Step::watch;
  if (step < step_round_off * context.epsilon && draft_.since_milestone > 2 * context.depth)
    return Step::round_off;
  return context.may_leap ? plan_leap(map) : Step::watch;
}

void SteadySearch::confirm(const StateSketch::Sums* written) {
  if (written != nullptr) draft_.start = written->values;
  memory_ = draft_;
  added_ = false;
  while (std::ssize(starts_) > memory_.pairs) starts_.pop_front(), results_.pop_front();
}

Matrix SteadySearch::table() const {
  Matrix rows(2 * memory_.pairs, std::ssize(memory_.start));
  for (Index pair = 0; pair < memory_.pairs; ++pair) {
    std::ranges::copy(starts_[pair], rows[2 * pair].begin());
    std::ranges::copy(results_[pair], rows[2 * pair + 1].begin());
  }
  return rows;
}

void SteadySearch::restore(const Json& saved, const Matrix& table) {
  draft_ = memory_ = saved;
  const auto fits = [&](const Sketch& sketch) { return sketch.size() == memory_.start.size(); };
  const bool needs_earlier = memory_.leap_length > 0 || memory_.settled;
  if (table.rows != 2 * memory_.pairs ||
      (table.rows > 0 && table.columns != std::ssize(memory_.start)) || !fits(memory_.origin) ||
      (needs_earlier && !fits(memory_.before_leap)) || memory_.setbacks < 0)
    refuse("the checkpoint's search for a steady state is damaged.");
  for (Index pair = 0; pair < memory_.pairs; ++pair) {
    starts_.emplace_back(table[2 * pair].begin(), table[2 * pair].end());
    results_.emplace_back(table[2 * pair + 1].begin(), table[2 * pair + 1].end());
  }
}

}  // namespace podleap
