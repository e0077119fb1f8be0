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

/// A leap may end up to this many snapshots early, to end near a stored one.
constexpr Index most_steps_given_up = 32;
/// A guided leap waits for this much of its window to be the solver's own, since a linear
/// forecaster magnifies the kink where the last leap ended. Longer windows are those of LSTMs.
constexpr Index own_window = 16;

void wait_for_window(Event& event) {
  event.kind = EventKind::observe;
  event.reason = "filling the window with the solver's own states";
}

}  // namespace

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Policy, started, caution, wait, probation_left, since_commit)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(GrowthWatch, reference, highest, age, wait, lowest, decay_wait)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Pilot::Memory, policy, replay, growth, history,
                                                observed, before_leap, expected, stops_passed,
                                                declining)

Pilot::Pilot(OpenModel& model, const Calibration& calibration)
    : model_(model),
      modes_(model.modes()),
      window_(model.rollout().section().shape.window),
      calibration_(calibration),
      library_(model.folder().read_whole<double>("library_coefficients"), model.series()) {}

Json Pilot::save() const { return memory_; }

void Pilot::restore(const Json& saved) {
  draft_ = saved;
  for (const auto* rows : {&draft_.history, &draft_.before_leap, &draft_.expected}) {
    if (std::ssize(*rows) % modes_ != 0) refuse("the checkpoint's history does not fit the model.");
  }
  if (draft_.policy.caution < 0 || draft_.policy.caution > 16)
    refuse("the checkpoint's policy is out of range.");
  draft_.replay.check(library_, modes_);
}

void Pilot::remember(std::span<const double> coefficients) {
  auto& history = draft_.history;
  history.insert(history.end(), coefficients.begin(), coefficients.end());
  if (const Index kept = (window_ + 1) * modes_; std::ssize(history) > kept)
    history.erase(history.begin(), history.end() - kept);
}

ReplayTest::Context Pilot::replay_context(const Situation& situation,
                                          const Schedule& schedule) const {
  const double per_step =
      calibration_.largest_error / static_cast<double>(schedule.leap_snapshots + 1);
  return {.series = model_.series(),
          .library = library_,
          .interval = situation.interval,
          .period = model_.rollout().section().period,
          .tolerance = situation.settings.replay_tolerance,
          .harmless_miss =
              schedule.follows_trajectory ? per_step : std::numeric_limits<double>::infinity(),
          .largest_imbalance = calibration_.largest_error};
}

StateWriter::Sources Pilot::decide(const Situation& situation, Event& event) {
  draft_ = memory_;
  sources_ = {};
  const Schedule schedule(situation.settings, calibration_);
  event.replay = draft_.replay.is_running();
  event.replay ? end_replay(situation, schedule, event) : observe(situation, schedule, event);
  event.on_probation = draft_.policy.on_probation() || draft_.replay.is_running();
  event.trusted = draft_.policy.trusts(schedule, window_);
  event.defect = draft_.replay.defect();
  return sources_;
}

void Pilot::end_replay(const Situation& situation, const Schedule& schedule, Event& event) {
  if (situation.setback == nullptr) {
    draft_.replay.finish(replay_context(situation, schedule), event.coefficients, situation.sketch);
  } else {
    draft_.replay.abort(situation.setback);
  }
  event.kind = EventKind::rollback;
  event.reason = situation.setback == nullptr ? "the end of a replay" : situation.setback;
}

std::pair<Finding, std::string> Pilot::examine(const Situation& situation, const Event& event) {
  if (situation.setback != nullptr) return {Finding::fault, situation.setback};
  if (auto& expected = draft_.expected; !expected.empty()) {
    const double error = std::sqrt(squared_distance(event.coefficients, expected));
    expected.erase(expected.begin(), expected.begin() + modes_);
    if (error > calibration_.largest_error)
      return {Finding::fault, "the solver has left the forecast trajectory"};
  }
  if (!draft_.history.empty() &&
      std::ranges::equal(event.coefficients, std::span(draft_.history).last(modes_))) {
    return {Finding::fault,
            "the bound fields have not changed: the flow is steady, or the solver has replaced its "
            "arrays and must bind again"};
  }
  std::string doubt = calibration_.objection(event.coefficients, event.residual);
  if (doubt.empty()) return {Finding::familiar, ""};
  // A proven solver has found this state by itself, and undoing it would hide a rare event.
  return {draft_.replay.has_passed() ? Finding::news : Finding::fault, std::move(doubt)};
}

void Pilot::observe(const Situation& situation, const Schedule& schedule, Event& event) {
  const auto [finding, doubt] = examine(situation, event);
  remember(event.coefficients);
  ++draft_.observed;
  if (std::exchange(draft_.stops_passed, situation.stops_passed) < situation.stops_passed)
    draft_.replay.revoke();
  draft_.replay.observe(replay_context(situation, schedule), event.coefficients);
  if (finding != Finding::fault)
    draft_.growth.observe(event.residual, situation.recorded_residual, schedule.dns_snapshots);

  const Plan plan = draft_.policy.observe(
      schedule, finding, window_ - std::ssize(draft_.history) / modes_, situation.room);
  event.kind = plan.kind;
  event.reason = doubt.empty() ? plan.reason : doubt.c_str();
  if (plan.kind == EventKind::leap) prepare_leap(situation, schedule, plan, event);
  if (plan.kind == EventKind::rollback) draft_.history = draft_.before_leap;
  if (!draft_.policy.on_probation()) draft_.expected.clear();
}

/// Only the first of several in a row is an event of the kind `decline`.
void Pilot::decline(std::string reason, Event& event) {
  event.kind = std::exchange(draft_.declining, true) ? EventKind::observe : EventKind::decline;
  event.reason = std::move(reason);
}

std::string Pilot::stranded_passenger(const Settings& settings) const {
  for (const std::string& name : draft_.replay.accumulating()) {
    if (std::ranges::count(settings.passengers, name) + std::ranges::count(settings.frozen, name) >
        0)
      continue;
    return text("a leap would leave a carried field behind: ", in_quotes(name),
                " accumulates. Advance it over each leap and name it in the setting "
                "\"passengers\", name it in \"frozen\" if it may stand still, or bind and record "
                "it like the other fields");
  }
  return "";
}

/// A leap is due. It may have to wait, or give way to a replay.
void Pilot::prepare_leap(const Situation& situation, const Schedule& schedule, Plan plan,
                         Event& event) {
  ReplayTest& test = draft_.replay;
  if (draft_.growth.is_growing())
    return decline("something grows that the modes do not hold", event);
  if (draft_.growth.is_decaying()) {
    event.kind = EventKind::observe;
    event.reason = "waiting for the last of a transient to die out";
    return;
  }
  if (!situation.settings.replay) return leap(situation, schedule, plan, event);
  if (!test.obstacle().empty()) return decline(test.obstacle(), event);
  if (test.is_due()) {
    const auto replay = test.begin(replay_context(situation, schedule), event.coefficients,
                                   event.start, situation.room);
    if (!replay) return decline("no stored snapshot can be replayed in the time left", event);
    event.replay = true;
    event.time = replay->time;
    event.reason = "a replay, to test the coupling";
    sources_.at_end = replay->snapshot;
    draft_.declining = false;
    return;
  }
  if (std::string stranded = stranded_passenger(situation.settings); !stranded.empty()) {
    draft_.policy.since_commit = 0;  // A new model would not help.
    return decline(std::move(stranded), event);
  }
  if (const double steps = calibration_.largest_error / (test.drift() + 1e-300);
      schedule.follows_trajectory && !schedule.fixed &&
      steps < static_cast<double>(plan.snapshots)) {
    if (steps < 1) return decline("the replay test's defect exceeds the tolerance at once", event);
    plan.snapshots = static_cast<Index>(steps);
    event.reason = "cut short where the replay test's defect adds up to the tolerance";
  }
  leap(situation, schedule, plan, event);
}

/// For how many steps `forecast_` agrees with the one from a sample earlier. They part soon if the
/// forecaster magnifies the kink between the last leap and the solver's states after it.
Index Pilot::steps_in_agreement(Index steps, double time) {
  if (std::ssize(draft_.history) <= window_ * modes_) return 0;
  earlier_forecast_.resize((steps + 1) * modes_);
  model_.rollout().run(draft_.history.data(), 1, steps + 1, earlier_forecast_.data(), {&time, 1});
  for (Index step = 1; step <= steps; ++step) {
    const auto earlier = std::span(earlier_forecast_).subspan(step * modes_);
    if (!(std::sqrt(squared_distance(forecast_at(step), earlier)) <= calibration_.largest_error))
      return step - 1;
  }
  return steps;
}

/// The nearer a leap ends to a stored snapshot, the better that snapshot's small scales fit.
Index Pilot::step_nearest_to_library(Index steps) const {
  Index best = steps;
  double shortest = std::numeric_limits<double>::infinity();
  for (Index step = steps; step >= steps - std::min(steps / 4, most_steps_given_up); --step) {
    const auto state = forecast_at(step);
    const double distance = squared_distance(state, library_.at(library_.nearest_to(state)));
    // From the snapshot itself, a chaotic solver would only repeat its recording.
    if (distance == 0 || distance >= shortest) continue;
    shortest = distance;
    best = step;
  }
  return best;
}

void Pilot::leap(const Situation& situation, const Schedule& schedule, Plan plan, Event& event) {
  const Settings& settings = situation.settings;
  const bool guided = settings.noise.value_or(!schedule.follows_trajectory);
  const bool must_hold = schedule.follows_trajectory && !guided;
  if (guided && !schedule.fixed && !settings.dns_snapshots &&
      draft_.observed < std::min(window_, own_window))
    return wait_for_window(event);
  // A shortened leap is judged on a longer forecast, or a faulty one would pass in small pieces.
  const Index judged = std::min(schedule.leap_snapshots, 8 * calibration_.stretch);
  const Index steps = std::max(plan.snapshots + (must_hold ? plan.probation : 0), judged);
  const double* window = std::span(draft_.history).last(window_ * modes_).data();
  forecast_.resize(steps * modes_);
  if (guided) {
    model_.guide().run(window, 1, steps, forecast_.data(), hash(settings.seed, situation.sample),
                       {&event.start, 1});
  } else {
    model_.rollout().run(window, 1, steps, forecast_.data(), {&event.start, 1});
  }
  std::string doubt = calibration_.objection(forecast_, modes_, guided);
  if (must_hold && !schedule.fixed) {
    const Index held = steps_in_agreement(plan.snapshots, event.start - situation.interval);
    if ((held < plan.snapshots || !doubt.empty()) && draft_.observed <= window_)
      return wait_for_window(event);
    if (held == 0 && doubt.empty()) doubt = "successive forecasts disagree at once";
    if (held < plan.snapshots) event.reason = "cut short where successive forecasts disagree";
    plan.snapshots = held;
  }
  if (!doubt.empty()) {
    draft_.policy.decline(schedule);
    draft_.declining = false;
    return decline(std::move(doubt), event);
  }

  if (settings.hand_back == HandBack::nearest) {
    if (!schedule.fixed) plan.snapshots = step_nearest_to_library(plan.snapshots);
    sources_.at_end = library_.nearest_to(forecast_at(plan.snapshots));
    if (event.residual > situation.recorded_residual)
      sources_.at_start = library_.nearest_to(event.coefficients);
  }
  const auto end = forecast_.begin() + plan.snapshots * modes_;
  draft_.policy.leap(plan);
  draft_.replay.count_leap(plan.snapshots);
  draft_.declining = false;
  draft_.observed = 0;
  draft_.before_leap = draft_.history;
  draft_.expected.assign(end, must_hold ? end + plan.probation * modes_ : end);
  event.coefficients.insert(event.coefficients.end(), forecast_.begin(), end);
  remember({forecast_.begin(), end});
}

}  // namespace podleap
