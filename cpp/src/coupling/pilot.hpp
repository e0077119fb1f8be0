#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "coupling/calibration.hpp"
#include "coupling/library.hpp"
#include "coupling/open_model.hpp"
#include "coupling/policy.hpp"
#include "coupling/replay.hpp"
#include "coupling/state_writer.hpp"
#include "podleap/coupler.hpp"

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

  struct Situation {
    const Settings& settings;
    Index sample;
    double interval;
    Index room;  // samples left before the end or the next stop
    Index stops_passed;
    const char* setback;  // why the state is unusable, if it is
    /// The residual of a recorded state stays below this. Infinite if it tells of nothing.
    double recorded_residual;
    /// Of the host's fields, at the end of a replay.
    const HostSketch& sketch;
  };

  Pilot(OpenModel& model, const Calibration& calibration);

  /// Completes an event that holds an observation, and says what a leap is to write. A replay's
  /// snapshot is `at_end`. It counts only once `confirm` is called.
  StateWriter::Sources decide(const Situation& situation, Event& event);
  [[nodiscard]] ReplayTest& drafted_replay() { return draft_.replay; }
  void confirm() { std::swap(memory_, draft_); }

  [[nodiscard]] nlohmann::json save() const;
  /// Like `decide`, it needs `confirm`.
  void restore(const nlohmann::json& saved);

 private:
  [[nodiscard]] ReplayTest::Context replay_context(const Situation& situation,
                                                   const Schedule& schedule) const;
  void end_replay(const Situation& situation, const Schedule& schedule, Event& event);
  void observe(const Situation& situation, const Schedule& schedule, Event& event);
  [[nodiscard]] std::pair<Finding, std::string> examine(const Situation& situation,
                                                        const Event& event);
  [[nodiscard]] std::string stranded_passenger(const Settings& settings) const;
  void prepare_leap(const Situation& situation, const Schedule& schedule, Plan plan, Event& event);
  void leap(const Situation& situation, const Schedule& schedule, Plan plan, Event& event);
  [[nodiscard]] Index steps_in_agreement(Index steps, double time);
  [[nodiscard]] Index step_nearest_to_library(Index steps) const;
  void decline(std::string reason, Event& event);
  void remember(std::span<const double> coefficients);
  [[nodiscard]] std::span<const double> forecast_at(Index step) const {
    return std::span(forecast_).subspan((step - 1) * modes_, modes_);
  }

  OpenModel& model_;
  Index modes_, window_;
  Calibration calibration_;
  Library library_;
  Memory memory_, draft_;
  StateWriter::Sources sources_;
  std::vector<double> forecast_, earlier_forecast_;
};

}  // namespace podleap
