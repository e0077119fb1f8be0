#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <span>
#include <vector>

#include "leap/policy.hpp"
#include "leap/replay.hpp"
#include "rom/bound_model.hpp"
#include "rom/stored_snapshots.hpp"

namespace podleap {

/// Forecasts and decides, from coefficients alone. Only rank 0 has one: processors round
/// differently, chaos amplifies it, and ranks that disagree hang.
class Pilot {
 public:
  /// All that changes as a run goes on.
  struct Memory {
    Policy policy;
    ReplayTest replay;
    GrowthWatch growth;
    std::vector<double> history;      // the last window, observed or forecast, and one row before
    Index observed = 0;               // how many of its rows are the solver's, since the last leap
    std::vector<double> before_leap;  // the history that a rollback restores
    std::vector<double> expected;     // the forecast for the rest of probation, if it is to hold
    Index stops_passed = 0;
    bool declining = false;  // whether the last leap that was due was declined
  };

  /// What is known at one sample.
  struct Sample {
    const Settings& settings;
    Index sample;
    double time;
    Index room;  // samples left before the end or the next stop
    Index stops_passed;
    std::span<const double> coefficients;
    double residual;
    double stored_residual;                // which that of a recorded state stays below
    const std::optional<Reason>& setback;  // why the state is unusable, if it is
    const HostSketch& sketch;              // of the host's fields, at the end of a replay
  };

  explicit Pilot(BoundModel& model);

  /// The decision counts only once `confirm` is called, so that a failed sample can be repeated.
  Decision decide(const Sample& now);
  [[nodiscard]] std::span<const double> forecast(const Decision& decision) const {
    return std::span(forecast_).first(decision.snapshots * modes_);
  }
  [[nodiscard]] ReplayTest& drafted_replay() { return draft_.replay; }
  void confirm() { std::swap(memory_, draft_); }

  [[nodiscard]] nlohmann::json save() const;
  /// Like `decide`, it needs `confirm`.
  void restore(const nlohmann::json& saved);

 private:
  [[nodiscard]] ReplayTest::Context replay_context(const Sample& now,
                                                   const Schedule& schedule) const;
  [[nodiscard]] double familiar_residual(const Sample& now) const;
  Decision end_replay(const Sample& now, const Schedule& schedule);
  Decision observe(const Sample& now, const Schedule& schedule);
  [[nodiscard]] std::pair<Finding, std::optional<Reason>> examine(const Sample& now);
  [[nodiscard]] std::optional<Reason> stranded_passenger(const Settings& settings) const;
  Decision prepare_leap(const Sample& now, const Schedule& schedule, Decision plan);
  Decision leap(const Sample& now, const Schedule& schedule, Decision plan);
  [[nodiscard]] Index steps_in_agreement(Index steps, double time);
  [[nodiscard]] Index step_nearest_to_stored(Index steps) const;
  Decision decline(const Reason& reason);
  void remember(std::span<const double> coefficients);
  [[nodiscard]] std::span<const double> forecast_at(Index step) const {
    return std::span(forecast_).subspan((step - 1) * modes_, modes_);
  }

  BoundModel* model_;
  Index modes_, window_;
  Calibration calibration_;
  StoredSnapshots stored_;
  Memory memory_, draft_;
  std::vector<double> forecast_, earlier_forecast_;
};

}  // namespace podleap
