#include "leap/coupler_state.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "fields/definite.hpp"
#include "norms.hpp"
#include "support/json.hpp"

namespace podleap {

SampleClock& CouplerState::clock() {
  if (clock_) return *clock_;
  const double interval = model ? model->value().interval : settings.interval;
  if (!model && interval == 0) refuse(R"(a Coupler without a model needs the setting "interval".)");
  return clock_.emplace(interval, settings.start);
}

void CouplerState::set(const std::string& key, const Json& value) {
  Settings changed = settings;
  changed.set(key, value);
  if (changed.start != settings.start || changed.interval != settings.interval) {
    if (clock_ && clock_->has_started())
      refuse("setting ", in_quotes(key), " must come before the first step.");
    if (model && changed.interval > 0) check_interval(changed.interval, model->value());
    clock_.reset();
  }
  if (on_probation && changed.resources.compact_modes != settings.resources.compact_modes)
    refuse(R"(setting "compact_modes" cannot change during probation.)");
  if (model) model->use(changed.resources);
  if ((changed.aim == Aim::steady) != (settings.aim == Aim::steady)) {
    if (on_probation) refuse(R"(setting "aim" cannot change during probation.)");
    // What each has seen of the run would have a gap.
    settler_.reset();
    learner_.reset();
    if (pilot_) pilot_.emplace(*model);
  }
  if (changed.log != settings.log && !settings.log.empty()) log_.rewind({});
  settings = std::move(changed);
  checked_ = false;
}

void CouplerState::check() {
  checked_ = false;
  before_leap_.prepare();
  if (model) model->prepare();
  state.comm().together([&] {
    std::ignore = clock();
    if (state.layout().has_polymer() && !state.polymer_is_bound())
      refuse("the polymer must be bound with bind_polymer, which keeps it positive definite.");
    if (model && !state.layout().has_polymer() && settings.host_has_polymer) {
      refuse(model->value().name,
             " is forecast only: it has no polymer field, so it cannot restart a viscoelastic "
             "solver.");
    }
    const Layout& carried = before_leap_.parts()[1].map->layout();
    for (const auto* names : {&settings.passengers, &settings.frozen}) {
      for (const std::string& name : *names) {
        if (carried.find(name) != nullptr) continue;
        refuse(R"(the settings "passengers" and "frozen" name carried fields, but )",
               in_quotes(name), " is not carried.");
      }
    }
  });
  if (model && !writer_) writer_.emplace(*model, state);
  checked_ = true;
}

/// Reads this rank's part of the sample, once. The sums are its coefficients, then simd::Squares.
void CouplerState::measure() {
  if (keeps_sample()) state.read_own_slab(sample_);
  if (!model) return;
  simd::Squares squares;
  model->basis().observe(keeps_sample() ? sample_.data() : nullptr, sums_.data(), squares);
  sums_[event.modes] = squares.energy;
  sums_[event.modes + 1] = squares.anomaly;
}

/// Measures the state into the event. Returns why it is unusable, if a rollback is to mend that.
std::optional<Reason> CouplerState::observe(double time) {
  const Index modes = event.modes = model ? model->modes() : 0;
  std::optional<std::string> unreadable;
  const auto untimely = failure_of([&] {
    if (clock().due(time)) return;
    refuse("no sample is due at t = ", time, "; the next is at ", clock().time_of(clock().next()),
           ". Call advance only when due is true.");
  });

  // As long as nothing is amiss, one reduction carries both the projection and these counts.
  enum Count : std::uint8_t { unprepared, rejecting, mistimed, failing, counts };
  const auto flagged = [&](Count count) { return sums_[modes + 2 + count] > 0; };
  for (bool again = true; again;) {
    const bool ready = checked_ && state.is_prepared();
    sums_.assign(modes + 2 + counts, 0);
    unreadable = ready ? failure_of([&] { measure(); }) : std::nullopt;
    std::ranges::copy(
        std::array<bool, counts>{!ready, rejected, untimely.has_value(), unreadable.has_value()},
        sums_.end() - counts);
    state.comm().sum(sums_);
    again = flagged(unprepared);
    if (again) check();
  }
  if (flagged(rejecting) && !on_probation) {
    rejected = false;
    refuse("reject was called, but no leap is on probation, so there is nothing to roll back.");
  }
  if (flagged(mistimed) && !flagged(rejecting)) state.comm().agree(untimely);
  if (flagged(failing) && !on_probation) state.comm().agree(unreadable);

  const bool finite = std::ranges::all_of(sums_, [](double sum) { return std::isfinite(sum); });
  if (!finite && !on_probation)
    refuse("the state at t = ", time, " is too large to project. Has the solver blown up?");
  std::optional<Reason> setback;
  const bool blown_up = flagged(failing) || !finite;
  if (blown_up) setback = Reason("blown_up");
  if (flagged(rejecting)) setback = Reason("rejected");
  if (blown_up) std::ranges::fill(sums_, 0);

  event.start = event.time = time;
  event.coefficients.assign(sums_.begin(), sums_.begin() + modes);
  event.anomaly = std::sqrt(std::sqrt(sums_[modes + 1]));
  if (model && !setback && model->value().calibration.modes_suffice()) {
    // A second pass over the modes shows a residual far below the round-off of the first.
    model->basis().project_residual(keeps_sample() ? sample_.data() : nullptr,
                                    event.coefficients.data(), sums_.data());
    state.comm().sum(std::span(sums_).first(modes + 1));
  }
  event.residual =
      std::sqrt(std::max(sums_[modes] - squared_norm(std::span(sums_).first(modes)), 0.0));
  return setback;
}

HostSketch CouplerState::sketch_host() const {
  HostCopy copy = before_leap_.empty();
  copy.capture();
  return copy.sketch();
}

void CouplerState::describe(const Decision& decision) {
  const auto [code, words] = reasons.at(decision.reason.code.row);
  const bool leaps = decision.kind == EventKind::leap, back = decision.kind == EventKind::rollback;
  event.kind = decision.kind;
  event.code = code;
  event.reason.assign(words).append(decision.reason.details.data());
  event.on_probation = decision.on_probation;
  event.trusted = decision.trusted;
  event.replay = decision.replay;
  event.defect = decision.defect;
  event.distance = decision.distance;
  event.overwritten =
      back || (leaps && !(decision.replay && decision.stored_at_end == ReplayTest::own_state));
  if (leaps && !settler_)
    event.time = decision.replay ? decision.replay_time
                                 : clock().time_of(clock().next() + decision.snapshots);
  if (back) event.time = last_leap_.start;
  event.coefficients.resize((1 + decision.snapshots) * event.modes);
}

/// Rank 0 decides and writes the log. Nothing has changed if either fails.
Decision CouplerState::decide(const std::optional<Reason>& setback, double until) {
  const bool replaying = on_probation && last_leap_.replayed_at;
  const HostSketch sketch = replaying && !setback ? sketch_host() : HostSketch();
  Decision decision;
  const auto failure = failure_of([&] {
    if (!state.comm().is_root()) return;
    const auto stop =
        std::ranges::upper_bound(settings.stops, event.start + 1e-3 * clock().interval());
    const double end = stop == settings.stops.end() ? until : std::min(until, *stop);
    if (settler_) {
      decision =
          settler_->decide(settings, clock().samples_until(end), stop - settings.stops.begin());
      if (setback) decision.reason = *setback;
    } else if (!pilot_) {
      decision.reason = why_no_model();
    } else {
      decision = pilot_->decide({.settings = settings,
                                 .sample = clock().next(),
                                 .time = event.start,
                                 .room = clock().samples_until(end),
                                 .stops_passed = stop - settings.stops.begin(),
                                 .coefficients = event.coefficients,
                                 .residual = event.residual,
                                 .stored_residual = writer_->recorded_residual(),
                                 .setback = setback,
                                 .sketch = sketch});
    }
    describe(decision);
    if (pilot_)
      std::ranges::copy(pilot_->forecast(decision), event.coefficients.begin() + event.modes);
    if (!settings.log.empty()) log_.write(settings.log, event, model ? model->value().basis : "");
  });
  decision.failed = failure.has_value();
  state.comm().broadcast(&decision, sizeof decision);
  if (decision.failed) state.comm().agree(failure);
  describe(decision);
  if (decision.snapshots > 0)
    state.comm().broadcast(event.coefficients.data(), event.coefficients.size() * sizeof(double));
  return decision;
}

void CouplerState::begin_replay(Index snapshot) {
  const double imbalance = writer_->imbalance();
  HostCopy previous = std::exchange(before_leap_, before_leap_.empty());
  before_leap_.capture();
  HostSketch before = before_leap_.sketch();
  if (snapshot >= 0) writer_->write_snapshot(snapshot);
  // A restart or a new partition has lost that state. The solver then counts as random.
  if (snapshot == ReplayTest::previous_state && previous.is_current()) previous.put_back();
  previous = before_leap_.empty();
  HostSketch after = sketch_host();
  if (pilot_) pilot_->drafted_replay().written(std::move(before), std::move(after), imbalance);
}

/// A host that restarts from files of its own may do so between two samples. Unless it names a
/// `start`, this one is then skipped, and the next lies on the times of its earlier log.
bool CouplerState::rejoin_log(double time) {
  if (settings.start) return false;
  double origin = time;
  if (state.comm().is_root() && !settings.log.empty())
    origin = first_time_in(settings.log, model ? model->value().basis : "").value_or(time);
  state.comm().broadcast(&origin, sizeof origin);
  const double interval = clock().interval(), samples = (time - origin) / interval;
  if (!(samples > 0 && std::abs(samples - std::round(samples)) > 1e-3)) return false;
  clock_.emplace(interval, origin);
  describe({.reason = {"rejoining_log"}, .trusted = true});
  return true;
}

void CouplerState::carry_out(const Decision& decision) {
  if (event.kind == EventKind::leap) {
    if (event.replay) {
      begin_replay(decision.stored_at_end);
    } else {
      before_leap_.capture();
      if (!settler_) writer_->write_leap(event.coefficients, decision);
    }
    last_leap_ = {.sample = clock().next(),
                  .start = event.start,
                  .replayed_at = event.replay ? std::optional(event.time) : std::nullopt,
                  .coefficients = settler_ ? std::vector<double>() : event.coefficients};
  }
  if (settler_) settler_->carry_out(state, settings, decision);
  if (event.kind == EventKind::rollback) {
    before_leap_.put_back();
    last_leap_.coefficients.clear();
    clock().rewind_to(last_leap_.sample, last_leap_.start);
  } else if (event.replay) {
    clock().detour(event.time);
  } else {
    clock().take(decision.snapshots);
  }
}

/// Without a model, nothing else says what the fields should be.
void CouplerState::accept_first_sample() {
  SmallestEigenvalues eigenvalues;
  eigenvalues.add(state, sample_);
  std::ignore = eigenvalues.checked_floor(state.comm());
  state.keep_layout("the first sample");
}

void CouplerState::advance(double time, double until) {
  const std::optional<Reason> setback = observe(time);
  if (!clock().has_sampled() && rejoin_log(time)) return;
  if (!model && !state.has_owner()) accept_first_sample();
  if (settings.aim == Aim::steady)
    (settler_ ? *settler_ : settler_.emplace()).observe(state, setback ? nullptr : &sample_);
  carry_out(decide(setback, until));
  const bool undone = event.kind == EventKind::rollback;
  if (moments && !undone) moments->add(state, sample_, on_probation);
  if (moments && !event.on_probation) moments->end_probation(!undone);
  on_probation = event.on_probation;
  rejected = false;
  if (pilot_ && !settler_) pilot_->confirm();
  learn();
}

void CouplerState::fields_at(double time, const std::map<std::string, FieldView>& out) {
  const auto coefficients = last_leap_.at(time, clock(), model ? model->modes() : 1);
  model->reconstruct_elsewhere(coefficients.data(), out);
}

}  // namespace podleap
