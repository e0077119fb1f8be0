#include "coupling/pilot.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "norms.hpp"
#include "parallel/failure.hpp"
#include "parallel/hash.hpp"
#include "parallel/json.hpp"

namespace podleap {
namespace {

constexpr int noisy_attempts = 3;
constexpr Index ensemble_members = 4;

}  // namespace

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Policy, started, caution, wait, probation_left, since_commit)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Pilot::Memory, policy, history, before_leap,
                                                expected, if_taken, if_ignored, chance_of_ignored)

Pilot::Pilot(Rollout& rollout, const Calibration& calibration, std::vector<double> library)
    : rollout_(rollout),
      modes_(rollout.section().modes),
      window_(rollout.section().shape.window),
      calibration_(calibration),
      library_(std::move(library)) {}

Json Pilot::save() const { return memory_; }

void Pilot::restore(const Json& saved) {
  draft_ = saved;
  for (const auto* rows : {&draft_.history, &draft_.before_leap, &draft_.expected}) {
    if (std::ssize(*rows) % modes_ != 0) refuse("the checkpoint's history does not fit the model.");
  }
  if (draft_.if_taken.size() != draft_.if_ignored.size() ||
      std::ssize(draft_.if_taken) % modes_ != 0)
    refuse("the checkpoint's forecast does not fit the model.");
  if (draft_.policy.caution < 0 || draft_.policy.caution > 16)
    refuse("the checkpoint's policy is out of range.");
}

void Pilot::remember(std::span<const double> coefficients) {
  auto& history = draft_.history;
  history.insert(history.end(), coefficients.begin(), coefficients.end());
  if (std::ssize(history) > window_ * modes_)
    history.erase(history.begin(), history.end() - window_ * modes_);
}

/// A rollback would not reach such a solver either, so this throws once chance is ruled out.
bool Pilot::ignored_the_leap(std::span<const double> state) {
  if (draft_.if_taken.empty() || draft_.before_leap.empty()) return false;
  const auto distance_to = [&](std::span<const double> other) {
    return std::sqrt(squared_distance(state, other));
  };
  const bool must_hold = !draft_.expected.empty();
  const double from_taken = distance_to(draft_.if_taken),
               near = (must_hold ? 0.5 : 0.2) * from_taken;
  // A forcing jumps in time even so, and may hold the old state back from its forecast.
  const double from_old = std::min(distance_to(draft_.if_ignored),
                                   distance_to(std::span(draft_.before_leap).last(modes_)));
  if (from_taken <= calibration_.largest_error || from_old >= near) {
    draft_.chance_of_ignored = 1;
    return false;
  }
  // How likely any state of the flow is to lie as near, which is often if it has few dimensions.
  double as_near = 1, states = 1;
  for (Index row = 0; row < std::ssize(library_); row += modes_, ++states)
    as_near += distance_to(std::span(library_).subspan(row)) < near ? 1 : 0;
  draft_.chance_of_ignored *= std::min(2 * as_near / states, 1.0);
  if (draft_.chance_of_ignored < 1e-6 ||
      (must_hold && from_taken > 5 * calibration_.largest_error)) {
    refuse(
        "the solver went on from its state before the leap, so the bound memory is not that "
        "state. Bind again whenever it swaps or replaces its arrays, and never bind a copy.");
  }
  return true;
}

std::string Pilot::objection(const Situation& situation, const Event& event) {
  if (situation.setback != nullptr) return situation.setback;
  if (!draft_.history.empty() &&
      std::ranges::equal(event.coefficients, std::span(draft_.history).last(modes_))) {
    return "the bound fields have not changed: bind again if the solver has replaced its arrays";
  }
  if (ignored_the_leap(event.coefficients)) return "the solver seems not to have taken the leap";
  if (auto& expected = draft_.expected; !expected.empty()) {
    const double error = std::sqrt(squared_distance(event.coefficients, expected));
    expected.erase(expected.begin(), expected.begin() + modes_);
    if (error > calibration_.largest_error) return "the solver has left the forecast trajectory";
  }
  return calibration_.objection(
      {.coefficients = event.coefficients, .residual = event.residual, .anomaly = event.anomaly});
}

void Pilot::decide(const Situation& situation, Event& event) {
  draft_ = memory_;
  const Schedule schedule(situation.settings, calibration_);
  const std::string doubt = objection(situation, event);
  draft_.if_taken.clear();
  draft_.if_ignored.clear();
  remember(event.coefficients);
  const Plan plan = draft_.policy.observe(
      schedule, doubt.empty(), window_ - std::ssize(draft_.history) / modes_, situation.room);
  event.kind = plan.kind;
  event.reason = doubt.empty() ? plan.reason : doubt.c_str();
  if (plan.kind == EventKind::leap) try_leap(situation, schedule, plan, event);
  if (plan.kind == EventKind::rollback) {
    draft_.history = draft_.before_leap;
    draft_.expected.clear();
  }
  event.on_probation = draft_.policy.on_probation();
  event.trusted = draft_.policy.trusts(schedule, window_);
}

/// For how many steps noisy rollouts stay within the tolerance of `forecast_`.
Index Pilot::steps_before_spread(const NoiseKey& key, Index steps, double time) {
  histories_.clear();
  for (Index member = 0; member < ensemble_members; ++member) {
    histories_.insert(histories_.end(), draft_.history.begin(), draft_.history.end());
  }
  ensemble_.resize(ensemble_members * steps * modes_);
  rollout_.run(histories_.data(), ensemble_members, steps, ensemble_.data(), key, {&time, 1});
  for (Index step = 0; step < steps; ++step) {
    double squares = 0;
    for (Index member = 0; member < ensemble_members; ++member) {
      squares += squared_distance(std::span(forecast_).subspan(step * modes_, modes_),
                                  std::span(ensemble_).subspan((member * steps + step) * modes_));
    }
    if (!(std::sqrt(squares / ensemble_members) <= calibration_.largest_error)) return step;
  }
  return steps;
}

void Pilot::try_leap(const Situation& situation, const Schedule& schedule, Plan plan,
                     Event& event) {
  const bool noisy = situation.settings.noise.value_or(!schedule.follows_trajectory);
  const bool must_hold = schedule.follows_trajectory && !noisy;
  // A shortened leap is judged on a longer forecast, or a faulty one would pass in small pieces.
  const Index judged = std::min(schedule.leap_snapshots, 8 * calibration_.stretch);
  const Index steps = std::max(plan.snapshots + (must_hold ? plan.probation : 0), judged);
  NoiseKey key{.seed = static_cast<std::uint64_t>(situation.settings.seed),
               .first_step = situation.sample};
  forecast_.resize((steps + 1) * modes_);
  std::string doubt;
  Index usable = 0;
  for (int attempt = 0; attempt < (noisy ? noisy_attempts : 1); ++attempt) {
    rollout_.run(draft_.history.data(), 1, steps + 1, forecast_.data(),
                 noisy ? std::optional(key) : std::nullopt, {&event.start, 1});
    doubt = calibration_.objection(std::span(forecast_).first(steps * modes_), modes_);
    usable = calibration_.steps_to_hand_back(std::span(forecast_).first(plan.snapshots * modes_),
                                             modes_);
    if (doubt.empty() && usable == 0) doubt = "the forecast ends too far from the training data";
    if (doubt.empty()) break;
    key.seed = hash(key.seed, attempt);
  }
  plan.snapshots = usable;
  if (doubt.empty() && schedule.follows_trajectory && !schedule.fixed) {
    const Index held = steps_before_spread(key, plan.snapshots, event.start);
    if (held == 0) doubt = "the ensemble spreads beyond the tolerance at once";
    if (held < plan.snapshots)
      event.reason = "cut short where the ensemble spreads beyond the tolerance";
    plan.snapshots = held;
  }
  if (!doubt.empty()) {
    event.kind = EventKind::decline;
    event.reason = doubt;
    draft_.policy.decline(schedule);
    return;
  }

  const auto end = forecast_.begin() + plan.snapshots * modes_;
  draft_.policy.leap(plan);
  draft_.before_leap = draft_.history;
  draft_.expected.assign(end, must_hold ? end + plan.probation * modes_ : end);
  draft_.if_taken.assign(end, end + modes_);
  draft_.if_ignored.assign(forecast_.begin(), forecast_.begin() + modes_);
  event.coefficients.insert(event.coefficients.end(), forecast_.begin(), end);
  remember({forecast_.begin(), end});
}

Index Pilot::nearest_in_library(const Event& leap) const {
  const auto target = std::span(leap.coefficients).last(modes_);
  Index nearest = -1;
  double shortest = std::numeric_limits<double>::infinity();
  for (Index row = 0; row * modes_ < std::ssize(library_); ++row) {
    const double distance = squared_distance(target, std::span(library_).subspan(row * modes_));
    if (distance < shortest) shortest = distance, nearest = row;
  }
  return nearest;
}

}  // namespace podleap
