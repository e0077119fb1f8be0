#include "coupling/coupler_state.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "norms.hpp"
#include "parallel/failure.hpp"
#include "parallel/json.hpp"

namespace podleap {
namespace {

double sampling_interval(const Folder& model) {
  const std::string obstacle = model.manifest().value("forecast_only", "");
  if (!obstacle.empty()) refuse("model ", model.path(), " is forecast only: ", obstacle, ".");
  const Json interval = model.manifest().value("interval", Json());
  return interval.is_number() ? interval.get<double>() : 0;
}

/// What rank 0 tells the others, in one message of a fixed size.
struct Verdict {
  bool failed;
  EventKind kind;
  bool on_probation, trusted;
  double time;
  Index leapt, library_row;
  std::array<char, 160> reason;
};

}  // namespace

CouplerState::CouplerState(const std::filesystem::path& path, StateMap& fields, HostCopy copy,
                           Engine engine)
    : state(fields),
      model(path, fields, engine),
      clock(sampling_interval(model.folder()), {}),
      log_(model.folder().fingerprint("modes")),
      before_leap_(std::move(copy)) {
  state.comm().on_root([&] {
    pilot_.emplace(model.rollout(), Calibration::from_manifest(model.folder().manifest()),
                   model.folder().read_whole<double>("library_coefficients"));
  });
}

void CouplerState::set(const std::string& key, const Json& value) {
  Settings changed = settings;
  Resources resources = model.resources();
  changed.set(key, value, resources);
  if (changed.start != settings.start) {
    if (clock.has_started()) refuse("setting \"start\" must come before the first step.");
    clock = SampleClock(clock.interval(), changed.start);
  }
  if (on_probation && resources.compact_modes != model.resources().compact_modes) {
    refuse("setting \"compact_modes\" cannot change during probation.");
  }
  model.use(resources);
  settings = std::move(changed);
  checked_ = false;
}

void CouplerState::check() {
  checked_ = false;
  model.settle();
  before_leap_.settle();
  state.comm().together([&] {
    if (state.layout().has_polymer() && !state.polymer_is_bound()) {
      refuse("the polymer must be bound with bind_polymer, which keeps it positive definite.");
    }
    if (!state.layout().has_polymer() && settings.host_has_polymer) {
      refuse("model ", model.folder().path(), " is forecast only: it has no polymer field, so ",
             "it cannot restart a viscoelastic solver. If this solver has no polymer, set ",
             "\"host_has_polymer\" to false.");
    }
  });
  checked_ = true;
}

/// Measures the state into the event. Returns why it is unusable, if a rollback is to mend that.
const char* CouplerState::observe(double time) {
  const Index modes = model.modes();
  std::optional<std::string> unreadable;
  const auto untimely = failure_of([&] {
    if (clock.due(time)) return;
    refuse("no sample is due at t = ", time, "; the next is at ", clock.time_of(clock.next()),
           ". Call advance only when due is true.");
  });

  // As long as nothing is amiss, one reduction carries both the projection and that news.
  enum Count : std::uint8_t { unsettled, rejecting, mistimed, failing, counts };
  const auto flagged = [&](Count count) { return sums_[sums_.size() - counts + count] > 0; };
  for (bool again = true; again;) {
    const bool ready = checked_ && state.is_settled();
    sums_.assign(modes + OpenModel::extra_sums + counts, 0);
    unreadable = ready ? failure_of([&] { model.observe_slab(sums_.data()); }) : std::nullopt;
    std::ranges::copy(
        std::array<bool, counts>{!ready, rejected, untimely.has_value(), unreadable.has_value()},
        sums_.end() - counts);
    state.comm().sum(sums_);
    again = flagged(unsettled);
    if (again) check();
  }
  rejected = false;
  if (flagged(rejecting) && !on_probation)
    refuse("reject was called, but no leap is on probation, so there is nothing to roll back.");
  if (flagged(mistimed) && !flagged(rejecting)) state.comm().agree(untimely);
  if (flagged(failing) && !on_probation) state.comm().agree(unreadable);

  const bool finite = std::ranges::all_of(sums_, [](double sum) { return std::isfinite(sum); });
  if (!finite && !on_probation)
    refuse("the state at t = ", time, " is too large to project. Has the solver blown up?");
  const char* setback = flagged(rejecting)            ? "the host rejected the state"
                        : flagged(failing) || !finite ? "the solver has blown up"
                                                      : nullptr;
  if (flagged(failing) || !finite) std::ranges::fill(sums_, 0);

  event.start = event.time = time;
  event.coefficients.assign(sums_.begin(), sums_.begin() + modes);
  event.residual = std::sqrt(std::max(sums_[modes] - squared_norm(event.coefficients), 0.0));
  event.anomaly = std::sqrt(std::sqrt(sums_[modes + 1]));
  return setback;
}

/// Completes the event on every rank. Returns the row of the library to hand back with, or -1.
Index CouplerState::decide(const char* setback, double until) {
  const Index modes = model.modes();
  Verdict verdict{};
  const auto failure = failure_of([&] {
    if (!pilot_) return;
    pilot_->decide({.settings = settings,
                    .sample = clock.next(),
                    .room = clock.samples_until(until),
                    .setback = setback},
                   event);
    const Index leapt = std::ssize(event.coefficients) / modes - 1;
    if (leapt > 0) event.time = clock.time_of(clock.next() + leapt);
    if (event.kind == EventKind::rollback) event.time = last_leap_.start;
    const bool nearest = leapt > 0 && settings.hand_back == HandBack::nearest;
    verdict = {.failed = false,
               .kind = event.kind,
               .on_probation = event.on_probation,
               .trusted = event.trusted,
               .time = event.time,
               .leapt = leapt,
               .library_row = nearest ? pilot_->nearest_in_library(event) : -1,
               .reason = {}};
    event.reason.copy(verdict.reason.data(), verdict.reason.size() - 1);
    log_.write(settings.log, event, modes);
  });
  verdict.failed = failure.has_value();
  state.comm().broadcast(&verdict, sizeof verdict);
  if (verdict.failed) state.comm().agree(failure);

  event.kind = verdict.kind;
  event.on_probation = verdict.on_probation;
  event.trusted = verdict.trusted;
  event.time = verdict.time;
  event.reason = verdict.reason.data();
  event.overwritten = event.kind == EventKind::leap || event.kind == EventKind::rollback;
  event.coefficients.resize((1 + verdict.leapt) * modes);
  if (verdict.leapt > 0)
    state.comm().broadcast(event.coefficients.data(), event.coefficients.size() * sizeof(double));
  return verdict.library_row;
}

void CouplerState::advance(double time, double until) {
  const Index library_row = decide(observe(time), until);
  const Index modes = model.modes(), leapt = std::ssize(event.coefficients) / modes - 1;
  if (event.kind == EventKind::leap) {
    before_leap_.capture();
    model.reconstruct(1, &event.coefficients[leapt * modes],
                      library_row < 0 ? std::nullopt : std::optional(library_row));
    last_leap_ = {.sample = clock.next(), .start = time, .coefficients = event.coefficients};
  }
  if (event.kind == EventKind::rollback) {
    before_leap_.put_back();
    last_leap_.coefficients.clear();
    clock.rewind_to(last_leap_.sample, last_leap_.start);
  } else {
    clock.take(leapt);
  }
  on_probation = event.on_probation;
  if (pilot_) pilot_->confirm();
}

void CouplerState::fields_at(double time, const std::map<std::string, FieldView>& out) {
  model.reconstruct_elsewhere(last_leap_.at(time, clock, model.modes()).data(), out);
}

}  // namespace podleap
