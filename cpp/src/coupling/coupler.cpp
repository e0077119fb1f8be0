#include "podleap/coupler.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "coupling/open_model.hpp"
#include "coupling/policy.hpp"
#include "coupling/sample_clock.hpp"
#include "parallel/failure.hpp"
#include "store/file.hpp"
#include "store/manifest.hpp"

namespace podleap {
namespace {

/// A forecast this many times larger than any training snapshot has left the flow behind.
constexpr double runaway_factor = 3;
constexpr Index most_settings_bytes = Index{1} << 20;

double sampling_interval(const Folder& model) {
  const Json& interval = model.manifest().at("interval");
  if (interval.is_null()) {
    refuse("model ", model.path(), " is forecast only: its snapshots had no times. Fit it again ",
           "with their interval.");
  }
  return interval;
}

}  // namespace

struct Coupler::Implementation {
  Implementation(const std::filesystem::path& path, StateMap& fields, Engine engine)
      : state(fields), model(path, fields, engine), clock(sampling_interval(model.folder()), {}) {
    // Rank 0 alone forecasts and decides: processors round differently, and chaos amplifies it.
    state.comm().on_root([&] {
      model.rollout();
      library = model.folder().read_whole<double>("library_coefficients");
      largest_norm = model.folder().manifest().at("largest_norm");
    });
  }

  StateMap& state;
  OpenModel model;
  SampleClock clock;
  Settings settings;
  FixedSchedule policy;
  std::vector<double> history;  // the last window of coefficients, observed or forecast
  std::vector<double> library;
  double largest_norm = 0;

  void set(const std::string& key, const Json& value) {
    Settings changed = settings;
    changed.set(key, value);
    if (changed.start != settings.start) {
      if (clock.has_started()) refuse("setting \"start\" must come before the first step.");
      clock = SampleClock(clock.interval(), changed.start);
    }
    settings = changed;
  }

  template <class Action>
  void report_failure_of(const Action& action) {
    try {
      action();
    } catch (const std::exception& error) {
      state.fail(error.what());
    }
  }

  void check() {
    model.settle();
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
  }

  void remember(std::span<const double> coefficients) {
    const Index kept = Index{model.shape().window} * model.shape().modes;
    history.insert(history.end(), coefficients.begin(), coefficients.end());
    if (std::ssize(history) > kept) history.erase(history.begin(), history.end() - kept);
  }

  /// Why a forecast must not reach the solver; empty if it may.
  [[nodiscard]] std::string objection(std::span<const double> forecast) const {
    const Index modes = model.shape().modes;
    for (Index step = 0; step * modes < std::ssize(forecast); ++step) {
      double squares = 0;
      for (const double value : forecast.subspan(step * modes, modes)) squares += value * value;
      if (!std::isfinite(squares)) return text("the forecast is not finite at step ", step + 1);
      if (std::sqrt(squares) > runaway_factor * largest_norm) {
        return text("the forecast runs away at step ", step + 1);
      }
    }
    return "";
  }

  /// The row of the library nearest to these coefficients, or -1 if none is to be used.
  [[nodiscard]] Index nearest_in_library(std::span<const double> target) const {
    if (settings.hand_back != HandBack::nearest) return -1;
    Index nearest = -1;
    double shortest = std::numeric_limits<double>::infinity();
    for (std::size_t start = 0; start < library.size(); start += target.size()) {
      double distance = 0;
      for (std::size_t m = 0; m < target.size(); ++m) {
        distance += (library[start + m] - target[m]) * (library[start + m] - target[m]);
      }
      if (distance < shortest) shortest = distance, nearest = static_cast<Index>(start / target.size());
    }
    return nearest;
  }

  /// On rank 0. Adds any forecast to the event, and returns the library's row to hand back with.
  Index decide(Event& event, double until) {
    const Index modes = model.shape().modes;
    remember(event.coefficients);
    const Plan plan = policy.observe(settings, model.shape().window - std::ssize(history) / modes,
                                     clock.samples_until(until));
    event.reason = plan.reason;
    if (plan.snapshots == 0) return -1;

    std::vector<double> forecast(plan.snapshots * modes);
    const NoiseKey key{.seed = static_cast<std::uint64_t>(settings.seed), .first_step = clock.next()};
    model.rollout().run(history.data(), 1, plan.snapshots, forecast.data(),
                        settings.noise ? std::optional(key) : std::nullopt);
    if (const std::string reason = objection(forecast); !reason.empty()) {
      event.kind = EventKind::decline;
      event.reason = reason;
      return -1;
    }
    event.kind = EventKind::leap;
    event.coefficients.insert(event.coefficients.end(), forecast.begin(), forecast.end());
    remember(forecast);
    return nearest_in_library(std::span(forecast).last(modes));
  }

  /// Gives every rank the event and the library's row as rank 0 has them.
  void share(Event& event, Index& detail) const {
    auto& numbers = event.coefficients;
    numbers.insert(numbers.end(), {static_cast<double>(event.kind), static_cast<double>(detail), event.residual});
    state.comm().broadcast(numbers);
    state.comm().broadcast(event.reason);
    const auto extras = numbers.end() - 3;
    event.kind = static_cast<EventKind>(extras[0]);
    detail = static_cast<Index>(extras[1]);
    event.residual = extras[2];
    numbers.erase(extras, numbers.end());
  }

  Event advance(double time, double until) {
    const Index modes = model.shape().modes;
    if (!clock.due(time)) {
      report_failure_of([&] {
        refuse("no sample is due at t = ", time, "; the next is at ", clock.time_of(clock.next()),
               ". Call advance only when due is true.");
      });
    }
    check();
    Event event;
    event.start = event.time = time;
    event.coefficients.resize(modes);
    event.residual = model.project(1, event.coefficients.data());

    Index detail = -1;
    state.comm().on_root([&] { detail = decide(event, until); });
    share(event, detail);

    const Index leapt = std::ssize(event.coefficients) / modes - 1;
    if (leapt > 0) {
      model.reconstruct(1, &event.coefficients[leapt * modes],
                        detail < 0 ? std::nullopt : std::optional(detail));
      event.overwritten = true;
      event.time = std::min(clock.time_of(clock.next() + leapt), until);
    }
    clock.take(leapt);
    return event;
  }
};

Coupler::Coupler(const std::filesystem::path& model, MPI_Comm comm, Engine engine)
    : HostFields(comm), self_(std::make_unique<Implementation>(model, state_map(), engine)) {}

Coupler::~Coupler() = default;

void Coupler::set(const std::string& key, double value) {
  self_->report_failure_of([&] { self_->set(key, value); });
}

void Coupler::set(const std::string& key, const std::string& value) {
  self_->report_failure_of([&] { self_->set(key, value); });
}

void Coupler::load_settings(const std::filesystem::path& file) {
  self_->report_failure_of([&] {
    const Json all = parse_json(File(file, File::Access::read).read_all(most_settings_bytes), file);
    if (!all.is_object()) refuse(file, " must hold one JSON object, such as {\"seed\": 1}.");
    for (const auto& [key, value] : all.items()) self_->set(key, value);
  });
}

void Coupler::check() { self_->check(); }

double Coupler::limit_step(double time, double dt) { return self_->clock.limit_step(time, dt); }

bool Coupler::due(double time) { return self_->clock.due(time); }

Event Coupler::advance(double time, double until) { return self_->advance(time, until); }

int Coupler::modes() const { return self_->model.shape().modes; }

double Coupler::interval() const { return self_->clock.interval(); }

}  // namespace podleap
