#include "coupling/coupler_state.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "coupling/stored_copy.hpp"
#include "parallel/failure.hpp"
#include "store/manifest.hpp"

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
      before_leap_(std::move(copy)) {
  state.comm().on_root([&] {
    pilot_.emplace(model.rollout(), Calibration::from_manifest(model.folder().manifest()),
                   model.folder().read_whole<double>("library_coefficients"));
  });
}

void CouplerState::set(const std::string& key, const Json& value) {
  Settings changed = settings;
  changed.set(key, value);
  if (changed.start != settings.start) {
    if (clock.has_started()) refuse("setting \"start\" must come before the first step.");
    clock = SampleClock(clock.interval(), changed.start);
  }
  if (on_probation && changed.resources.compact_modes != settings.resources.compact_modes) {
    refuse("setting \"compact_modes\" cannot change during probation.");
  }
  model.use(changed.resources);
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
  std::optional<std::string> untimely, unreadable;
  const auto attempt = [](std::optional<std::string>& failure, const auto& action) {
    try {
      action();
    } catch (const std::exception& error) {
      failure = error.what();
    }
  };
  attempt(untimely, [&] {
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
    unreadable.reset();
    if (ready) attempt(unreadable, [&] { model.observe_slab(sums_.data()); });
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
  event.residual = OpenModel::residual(event.coefficients, sums_[modes]);
  event.anomaly = std::sqrt(std::sqrt(sums_[modes + 1]));
  return setback;
}

/// Completes the event on every rank. Returns the row of the library to hand back with, or -1.
Index CouplerState::decide(const char* setback, double until) {
  const Index modes = model.modes();
  Verdict verdict{};
  std::optional<std::string> failure;
  try {
    if (pilot_) {
      pilot_->decide({.settings = settings,
                      .sample = clock.next(),
                      .room = clock.samples_until(until),
                      .setback = setback},
                     event);
      const Index leapt = std::ssize(event.coefficients) / modes - 1;
      if (leapt > 0) event.time = clock.time_of(clock.next() + leapt);
      if (event.kind == EventKind::rollback) event.time = leap_start_;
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
    }
  } catch (const std::exception& error) {
    failure = error.what();
    verdict.failed = true;
  }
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
    leap_sample_ = clock.next();
    leap_start_ = time;
    leap_coefficients_ = event.coefficients;
  }
  if (event.kind == EventKind::rollback) {
    before_leap_.put_back();
    leap_coefficients_.clear();
    clock.rewind_to(leap_sample_, leap_start_);
  } else {
    clock.take(leapt);
  }
  on_probation = event.on_probation;
  if (pilot_) pilot_->confirm();
}

void CouplerState::fields_at(double time, const std::map<std::string, FieldView>& out) {
  const Index modes = model.modes(), count = std::ssize(leap_coefficients_) / modes;
  if (count == 0) refuse("fields_at needs a leap, but there was none or it was rolled back.");
  const double place = (time - leap_start_) / clock.interval(), slack = 1e-3;
  if (!(place > -slack && place < static_cast<double>(count - 1) + slack)) {
    refuse("t = ", time, " lies outside the last leap, from ", leap_start_, " to ",
           clock.time_of(leap_sample_ + count - 1), ".");
  }
  // Lagrange interpolation through the nearest snapshots.
  const Index nodes = std::min<Index>(count, 6);
  const Index first =
      std::clamp<Index>(static_cast<Index>(place) + 1 - nodes / 2, 0, count - nodes);
  std::vector<double> coefficients(modes);
  for (Index node = first; node < first + nodes; ++node) {
    double weight = 1;
    for (Index other = first; other < first + nodes; ++other) {
      if (other != node)
        weight *= (place - static_cast<double>(other)) / static_cast<double>(node - other);
    }
    for (Index m = 0; m < modes; ++m)
      coefficients[m] += weight * leap_coefficients_[node * modes + m];
  }
  model.reconstruct_elsewhere(coefficients.data(), out);
}

Json CouplerState::save(FolderWriter& folder) const {
  const auto length = log_.length();
  return {
      {"model", model.folder().manifest().at("checksum")},
      {"clock", clock.save()},
      {"pilot", pilot_ ? pilot_->save() : Json()},
      {"log_length", length ? Json(*length) : Json()},
      {"rejected", state.comm().any(rejected)},
      {"leap_sample", leap_sample_},
      {"leap_start", leap_start_},
      {"leap_coefficients", leap_coefficients_},
      {"before_leap", on_probation ? write_copy(before_leap_, "before_leap_", folder) : Json()}};
}

void CouplerState::restore(const Json& section, const Folder& folder) {
  check();
  SampleClock restored = clock;
  std::optional<Index> log_length;
  std::vector<double> coefficients;
  Json copied;
  Index sample = 0;
  double start = 0;
  bool was_rejected = false;
  state.comm().together([&] {
    if (section.at("model") != model.folder().manifest().at("checksum")) {
      refuse("checkpoint ", folder.path(), " was saved with another model than ",
             model.folder().path(), ".");
    }
    restored.restore(section.at("clock"));
    if (pilot_) pilot_->restore(section.at("pilot"));
    if (!section.at("log_length").is_null()) log_length = section.at("log_length").get<Index>();
    section.at("leap_coefficients").get_to(coefficients);
    section.at("leap_sample").get_to(sample);
    section.at("leap_start").get_to(start);
    section.at("rejected").get_to(was_rejected);
    copied = section.at("before_leap");
  });
  HostCopy copy = before_leap_;
  if (!copied.is_null()) read_copy(copy, "before_leap_", copied, folder);

  clock = restored;
  if (pilot_) pilot_->confirm();
  log_.rewind(log_length);
  before_leap_ = std::move(copy);
  on_probation = !copied.is_null();
  rejected = was_rejected;
  leap_sample_ = sample;
  leap_start_ = start;
  leap_coefficients_ = std::move(coefficients);
}

}  // namespace podleap
