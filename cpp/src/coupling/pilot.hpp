#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "coupling/calibration.hpp"
#include "coupling/policy.hpp"
#include "forecast/rollout.hpp"
#include "podleap/coupler.hpp"

namespace podleap {

/// Forecasts and decides, from coefficients alone. Only rank 0 has one: processors round
/// differently, chaos amplifies it, and ranks that disagree hang.
class Pilot {
 public:
  /// All that changes as a run goes on.
  struct Memory {
    Policy policy;
    std::vector<double> history;      // the last window, observed or forecast
    std::vector<double> before_leap;  // the history that a rollback restores
    std::vector<double> expected;     // the forecast for the rest of probation, if it is to hold
    /// Just after a leap: the next sample if the solver has taken it, and if it has not.
    std::vector<double> if_taken, if_ignored;
    double chance_of_ignored = 1;  // that the latest leaps all only seemed so
  };

  struct Situation {
    const Settings& settings;
    Index sample;
    Index room;           // samples left in the run
    const char* setback;  // why the state is unusable, if it is
  };

  /// `library` is (any count, modes): the coefficients of the stored snapshots.
  Pilot(Rollout& rollout, const Calibration& calibration, std::vector<double> library);

  /// Completes an event that holds an observation. It counts only once `confirm` is called.
  void decide(const Situation& situation, Event& event);
  void confirm() { std::swap(memory_, draft_); }

  /// The stored snapshot nearest to the end of a leap, or -1 if there is none.
  [[nodiscard]] Index nearest_in_library(const Event& leap) const;

  [[nodiscard]] nlohmann::json save() const;
  /// Like `decide`, it needs `confirm`.
  void restore(const nlohmann::json& saved);

 private:
  [[nodiscard]] std::string objection(const Situation& situation, const Event& event);
  [[nodiscard]] bool ignored_the_leap(std::span<const double> state);
  void try_leap(const Situation& situation, const Schedule& schedule, Plan plan, Event& event);
  [[nodiscard]] Index steps_before_spread(const NoiseKey& key, Index steps, double time);
  void remember(std::span<const double> coefficients);

  Rollout& rollout_;
  Index modes_, window_;
  Calibration calibration_;
  std::vector<double> library_;
  Memory memory_, draft_;
  std::vector<double> forecast_, histories_, ensemble_;
};

}  // namespace podleap
