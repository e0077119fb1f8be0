#include "leap/pilot.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "leap/plausibility.hpp"
#include "norms.hpp"
#include "support/hash.hpp"
#include "support/json.hpp"

namespace podleap {
namespace {

/// A leap may end up to this many snapshots early, to end near a stored one.
constexpr Index most_steps_given_up = 32;
/// A guided leap waits for this much of its window to be the solver's own, since a linear
/// forecaster magnifies the kink where the last leap ended. Longer windows are those of LSTMs.
constexpr Index own_window = 16;
constexpr double infinity = std::numeric_limits<double>::infinity();

}  // namespace

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Policy, started, caution, wait, probation_left, since_commit)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(GrowthWatch, reference, highest, age, wait, lowest, decay_wait)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Pilot::Memory, policy, replay, growth, history,
                                                observed, before_leap, expected, stops_passed,
                                                declining)

Pilot::Pilot(BoundModel& model)
    : model_(&model),
      modes_(model.modes()),
      window_(model.rollout().forecaster().shape.window),
      calibration_(model.value().calibration),
      stored_(model.value()) {}

Json Pilot::save() const { return memory_; }

void Pilot::restore(const Json& saved) {
  draft_ = saved;
  for (const auto* rows : {&draft_.history, &draft_.before_leap, &draft_.expected}) {
    if (std::ssize(*rows) % modes_ != 0) refuse("the checkpoint's history does not fit the model.");
  }
  if (draft_.policy.caution < 0 || draft_.policy.caution > 16)
    refuse("the checkpoint's policy is out of range.");
  draft_.replay.check(stored_, modes_);
}

void Pilot::remember(std::span<const double> coefficients) {
  auto& history = draft_.history;
  history.insert(history.end(), coefficients.begin(), coefficients.end());
  if (const Index kept = (window_ + 1) * modes_; std::ssize(history) > kept)
    history.erase(history.begin(), history.end() - kept);
}

ReplayTest::Context Pilot::replay_context(const Sample& now, const Schedule& schedule) const {
  const double per_step =
      calibration_.largest_error / static_cast<double>(schedule.leap_snapshots + 1);
  return {.series = model_->value().series,
          .stored = stored_,
          .interval = model_->value().interval,
          .period = model_->value().forecaster.period,
          .tolerance = now.settings.replay_tolerance,
          .harmless_miss = schedule.follows_trajectory ? per_step : infinity,
          .largest_imbalance = calibration_.largest_error};
}

/// A larger residual is something that the solver has found. Infinite if it cannot be told.
double Pilot::familiar_residual(const Sample& now) const {
  if (!calibration_.modes_suffice()) return infinity;
  const double round_off = now.settings.resources.compact_modes ? 2e-4 : 1e-6;
  return now.stored_residual + round_off * model_->value().series.fluctuation();
}

Decision Pilot::decide(const Sample& now) {
  draft_ = memory_;
  const Schedule schedule(now.settings, calibration_);
  Decision decision =
      draft_.replay.is_running() ? end_replay(now, schedule) : observe(now, schedule);
  decision.on_probation = draft_.policy.on_probation() || draft_.replay.is_running();
  decision.trusted = draft_.policy.trusts(schedule, window_);
  decision.defect = draft_.replay.defect();
  return decision;
}

Decision Pilot::end_replay(const Sample& now, const Schedule& schedule) {
  now.setback ? draft_.replay.abort(reasons.at(now.setback->code.row).second)
              : draft_.replay.finish(replay_context(now, schedule), now.coefficients, now.sketch);
  return {.kind = EventKind::rollback,
          .reason = now.setback.value_or(Reason("replay_end")),
          .replay = true};
}

std::pair<Finding, std::optional<Reason>> Pilot::examine(const Sample& now) {
  if (now.setback) return {Finding::fault, now.setback};
  if (auto& expected = draft_.expected; !expected.empty()) {
    const double error = std::sqrt(squared_distance(now.coefficients, expected));
    expected.erase(expected.begin(), expected.begin() + modes_);
    if (error > calibration_.largest_error) return {Finding::fault, Reason("left_trajectory")};
  }
  if (!draft_.history.empty() &&
      std::ranges::equal(now.coefficients, std::span(draft_.history).last(modes_))) {
    return {Finding::fault, unchanged_fields()};
  }
  const auto doubt = doubt_about_state(calibration_, now.coefficients, now.residual);
  if (!doubt) return {Finding::familiar, {}};
  // A proven solver has found this state by itself, and undoing it would hide a rare event.
  return {draft_.replay.has_passed() ? Finding::news : Finding::fault, doubt};
}

Decision Pilot::observe(const Sample& now, const Schedule& schedule) {
  const auto [finding, doubt] = examine(now);
  remember(now.coefficients);
  ++draft_.observed;
  if (std::exchange(draft_.stops_passed, now.stops_passed) < now.stops_passed)
    draft_.replay.revoke();
  draft_.replay.observe(replay_context(now, schedule), now.coefficients);
  if (finding != Finding::fault)
    draft_.growth.observe(now.residual, familiar_residual(now), schedule.dns_snapshots);

  Decision decision = draft_.policy.observe(
      schedule, finding, window_ - std::ssize(draft_.history) / modes_, now.room);
  if (doubt) decision.reason = *doubt;
  if (decision.kind == EventKind::leap) decision = prepare_leap(now, schedule, decision);
  if (decision.kind == EventKind::rollback) draft_.history = draft_.before_leap;
  if (!draft_.policy.on_probation()) draft_.expected.clear();
  return decision;
}

/// Only the first of several in a row is an event of the kind `decline`.
Decision Pilot::decline(const Reason& reason) {
  const bool again = std::exchange(draft_.declining, true);
  return {.kind = again ? EventKind::observe : EventKind::decline, .reason = reason};
}

std::optional<Reason> Pilot::stranded_passenger(const Settings& settings) const {
  for (const std::string& name : draft_.replay.accumulating()) {
    if (std::ranges::count(settings.passengers, name) + std::ranges::count(settings.frozen, name) >
        0)
      continue;
    return Reason(
        "passenger",
        text(": ", in_quotes(name),
             " accumulates. Advance it over each leap and name it in the setting "
             "\"passengers\", name it in \"frozen\" if it may stand still, or bind and record "
             "it like the other fields"));
  }
  return {};
}

/// A leap is due. It may have to wait, or give way to a replay.
Decision Pilot::prepare_leap(const Sample& now, const Schedule& schedule, Decision plan) {
  ReplayTest& test = draft_.replay;
  if (draft_.growth.is_growing()) {
    draft_.policy.since_commit = 0;  // It will stop, or make the state unfamiliar.
    return decline({"growing"});
  }
  if (draft_.growth.is_decaying()) return {.reason = {"decaying"}};
  if (!now.settings.replay) return leap(now, schedule, plan);
  if (!test.obstacle().empty()) return decline({"replay_failed", ": " + test.obstacle()});
  if (test.is_due()) {
    const auto replay =
        test.begin(replay_context(now, schedule), now.coefficients, now.time, now.room);
    if (!replay) return decline({"no_time_to_replay"});
    draft_.declining = false;
    return {.kind = EventKind::leap,
            .reason = {"replay"},
            .stored_at_end = replay->snapshot,
            .replay_time = replay->time,
            .replay = true};
  }
  if (const auto stranded = stranded_passenger(now.settings)) {
    draft_.policy.since_commit = 0;  // A new model would not help.
    return decline(*stranded);
  }
  if (const double steps = calibration_.largest_error / (test.drift() + 1e-300);
      schedule.follows_trajectory && !schedule.fixed &&
      steps < static_cast<double>(plan.snapshots)) {
    if (steps < 1) return decline({"defect_too_large"});
    plan.snapshots = static_cast<Index>(steps);
    plan.reason = {"cut_by_defect"};
  }
  return leap(now, schedule, plan);
}

/// For how many steps `forecast_` agrees with the one from a sample earlier. They part soon if the
/// forecaster magnifies the kink between the last leap and the solver's states after it.
Index Pilot::steps_in_agreement(Index steps, double time) {
  if (std::ssize(draft_.history) <= window_ * modes_) return 0;
  earlier_forecast_.resize((steps + 1) * modes_);
  model_->rollout().run(draft_.history.data(), 1, steps + 1, earlier_forecast_.data(), {&time, 1});
  for (Index step = 1; step <= steps; ++step) {
    const auto earlier = std::span(earlier_forecast_).subspan(step * modes_);
    if (!(std::sqrt(squared_distance(forecast_at(step), earlier)) <= calibration_.largest_error))
      return step - 1;
  }
  return steps;
}

/// The nearer a leap ends to a stored snapshot, the better that snapshot's small scales fit.
Index Pilot::step_nearest_to_stored(Index steps) const {
  // A shorter leap must be clearly nearer, or on a cycle round-off would choose among equal ends.
  const double margin = 1e-4 * std::sqrt(squared_norm(forecast_at(steps)));
  Index best = steps;
  double shortest = infinity;
  for (Index step = steps; step >= steps - std::min(steps / 4, most_steps_given_up); --step) {
    const auto state = forecast_at(step);
    const double distance =
        std::sqrt(squared_distance(state, stored_.at(stored_.nearest_to(state))));
    // From the snapshot itself, a chaotic solver would only repeat its recording.
    if (distance == 0 || distance >= shortest - margin) continue;
    shortest = distance;
    best = step;
  }
  return best;
}

Decision Pilot::leap(const Sample& now, const Schedule& schedule, Decision plan) {
  const Settings& settings = now.settings;
  const bool guided = settings.noise.value_or(!schedule.follows_trajectory);
  const bool must_hold = schedule.follows_trajectory && !guided;
  if (guided && !schedule.fixed && !settings.dns_snapshots &&
      draft_.observed < std::min(window_, own_window))
    return {.reason = {"refilling_window"}};
  // A shortened leap is judged on a longer forecast, or a faulty one would pass in small pieces.
  const Index judged = std::min(schedule.leap_snapshots, 8 * calibration_.stretch);
  const Index steps = std::max(plan.snapshots + (must_hold ? plan.probation : 0), judged);
  const double* window = std::span(draft_.history).last(window_ * modes_).data();
  forecast_.resize(steps * modes_);
  guided ? model_->guide().run(window, 1, steps, forecast_.data(), hash(settings.seed, now.sample),
                               {&now.time, 1})
         : model_->rollout().run(window, 1, steps, forecast_.data(), {&now.time, 1});
  auto doubt = doubt_about_forecast(calibration_, forecast_, modes_, guided);
  if (must_hold && !schedule.fixed) {
    const Index held = steps_in_agreement(plan.snapshots, now.time - model_->value().interval);
    if ((held < plan.snapshots || doubt) && draft_.observed <= window_)
      return {.reason = {"refilling_window"}};
    if (held == 0 && !doubt) doubt = Reason("forecasts_disagree");
    if (held < plan.snapshots) plan.reason = {"cut_by_disagreement"};
    plan.snapshots = held;
  }
  draft_.declining = false;
  if (doubt) {
    draft_.policy.decline(schedule);
    return decline(*doubt);
  }

  if (settings.hand_back == HandBack::nearest) {
    if (!schedule.fixed) plan.snapshots = step_nearest_to_stored(plan.snapshots);
    plan.stored_at_end = stored_.nearest_to(forecast_at(plan.snapshots));
    if (now.residual > familiar_residual(now))
      plan.stored_at_start = stored_.nearest_to(now.coefficients);
  }
  const auto end = forecast_.begin() + plan.snapshots * modes_;
  draft_.policy.leap(plan);
  draft_.replay.count_leap(plan.snapshots);
  draft_.observed = 0;
  draft_.before_leap = draft_.history;
  draft_.expected.assign(end, must_hold ? end + plan.probation * modes_ : end);
  remember(forecast(plan));
  return plan;
}

}  // namespace podleap
