#include "coupling/coupler_state.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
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
  bool on_probation, trusted, replay;
  double time, defect;
  Index leapt;
  StateWriter::Sources sources;
  std::array<char, 400> reason;
};

}  // namespace

CouplerState::CouplerState(const std::filesystem::path& path, StateMap& fields, HostCopy copy,
                           Engine engine)
    : state(fields),
      model(path, fields, engine),
      clock(sampling_interval(model.folder()), {}),
      log_(model.folder().fingerprint("modes")),
      before_leap_(std::move(copy)) {
  state.comm().together([&] {
    calibration_ = Calibration::from_manifest(model.folder().manifest());
    if (state.comm().is_root()) pilot_.emplace(model, calibration_);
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
    const Layout& carried = before_leap_.parts()[1].map->layout();
    for (const auto* names : {&settings.passengers, &settings.frozen}) {
      for (const std::string& name : *names) {
        if (carried.find(name) != nullptr) continue;
        refuse(R"(the settings "passengers" and "frozen" name carried fields, but )",
               in_quotes(name), " is not carried.");
      }
    }
  });
  if (!writer_) writer_.emplace(model, state);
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
  if (flagged(rejecting) && !on_probation) {
    rejected = false;
    refuse("reject was called, but no leap is on probation, so there is nothing to roll back.");
  }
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
  if (setback == nullptr && calibration_.modes_suffice()) refine_residual();
  return setback;
}

/// A second pass over the modes, which shows a residual far below the round-off of the first.
void CouplerState::refine_residual() {
  sums_.resize(model.modes() + 1);
  model.basis().project_residual(event.coefficients.data(), sums_.data(),
                                 model.resources().threads);
  state.comm().sum(sums_);
  const double in_modes = squared_norm(std::span(sums_).first(model.modes()));
  event.residual = std::sqrt(std::max(sums_.back() - in_modes, 0.0));
}

double CouplerState::recorded_residual() {
  if (!calibration_.modes_suffice()) return std::numeric_limits<double>::infinity();
  const double round_off = model.resources().compact_modes ? 2e-4 : 1e-6;
  return writer_->recorded_residual() + round_off * model.series().fluctuation();
}

HostSketch CouplerState::sketch_host() const {
  HostCopy copy = before_leap_.empty();
  copy.capture();
  return copy.sketch();
}

/// Completes the event on every rank.
StateWriter::Sources CouplerState::decide(const char* setback, double until) {
  const bool replaying = on_probation && last_leap_.replayed_at;
  const HostSketch sketch = replaying && setback == nullptr ? sketch_host() : HostSketch();
  const Index modes = model.modes();
  Verdict verdict{};
  const auto failure = failure_of([&] {
    if (!pilot_) return;
    const auto stop =
        std::ranges::upper_bound(settings.stops, event.start + 1e-3 * clock.interval());
    const Index room =
        clock.samples_until(stop == settings.stops.end() ? until : std::min(until, *stop));
    const auto sources = pilot_->decide({.settings = settings,
                                         .sample = clock.next(),
                                         .interval = clock.interval(),
                                         .room = room,
                                         .stops_passed = stop - settings.stops.begin(),
                                         .setback = setback,
                                         .recorded_residual = recorded_residual(),
                                         .sketch = sketch},
                                        event);
    const Index leapt = std::ssize(event.coefficients) / modes - 1;
    if (leapt > 0) event.time = clock.time_of(clock.next() + leapt);
    if (event.kind == EventKind::rollback) event.time = last_leap_.start;
    verdict = {.failed = false,
               .kind = event.kind,
               .on_probation = event.on_probation,
               .trusted = event.trusted,
               .replay = event.replay,
               .time = event.time,
               .defect = event.defect,
               .leapt = leapt,
               .sources = sources,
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
  event.replay = verdict.replay;
  event.time = verdict.time;
  event.defect = verdict.defect;
  event.reason = verdict.reason.data();
  const bool keeps_own_state = event.replay && verdict.sources.at_end == ReplayTest::own_state;
  event.overwritten =
      event.kind == EventKind::rollback || (event.kind == EventKind::leap && !keeps_own_state);
  event.coefficients.resize((1 + verdict.leapt) * modes);
  if (verdict.leapt > 0)
    state.comm().broadcast(event.coefficients.data(), event.coefficients.size() * sizeof(double));
  return verdict.sources;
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
  if (pilot_ && !settings.log.empty()) origin = log_.first_time_in(settings.log).value_or(time);
  state.comm().broadcast(&origin, sizeof origin);
  const double samples = (time - origin) / clock.interval();
  if (!(samples > 0 && std::abs(samples - std::round(samples)) > 1e-3)) return false;
  clock = SampleClock(clock.interval(), origin);
  event.reason = "returning to the sampling times of the log";
  return true;
}

void CouplerState::advance(double time, double until) {
  const char* setback = observe(time);
  if (!clock.has_sampled() && rejoin_log(time)) return;
  const StateWriter::Sources sources = decide(setback, until);
  const Index modes = model.modes(), leapt = std::ssize(event.coefficients) / modes - 1;
  if (event.kind == EventKind::leap) {
    if (event.replay) {
      begin_replay(sources.at_end);
    } else {
      before_leap_.capture();
      writer_->write_leap(event.coefficients.data(), &event.coefficients[leapt * modes], sources);
    }
    last_leap_ = {.sample = clock.next(),
                  .start = time,
                  .replayed_at = event.replay ? std::optional(event.time) : std::nullopt,
                  .coefficients = event.coefficients};
  }
  if (event.kind == EventKind::rollback) {
    before_leap_.put_back();
    last_leap_.coefficients.clear();
    clock.rewind_to(last_leap_.sample, last_leap_.start);
  } else if (event.replay) {
    clock.detour(event.time);
  } else {
    clock.take(leapt);
  }
  on_probation = event.on_probation;
  rejected = false;
  if (pilot_) pilot_->confirm();
}

void CouplerState::fields_at(double time, const std::map<std::string, FieldView>& out) {
  model.reconstruct_elsewhere(last_leap_.at(time, clock, model.modes()).data(), out);
}

}  // namespace podleap
