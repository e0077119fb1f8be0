#pragma once

#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <span>
#include <utility>
#include <vector>

#include "forecast/forecaster.hpp"

namespace podleap {

/// A manifest's "forecaster" section, checked.
struct ForecasterSection {
  explicit ForecasterSection(const nlohmann::json& section);

  int modes;
  ForecastShape shape;
  bool built_in;
  /// Of a periodic forcing, in time and in snapshots. Zero if there is none.
  double period = 0;
  double period_in_snapshots = 0;
};

/// The plain rollout: an engine that is fed its own output.
class Rollout {
 public:
  Rollout(std::unique_ptr<Forecaster> engine, const ForecasterSection& section)
      : engine_(std::move(engine)), section_(section) {}

  [[nodiscard]] const ForecasterSection& section() const { return section_; }

  void use_threads(Index threads) { threads_ = threads; }

  /// `history` is (members, window, modes) and `future` (members, steps, modes). A forced flow
  /// needs `times`: when the histories end, for each member or once for all.
  void run(const double* history, Index members, Index steps, double* future,
           std::span<const double> times);
  /// Throws what `run` would throw about its arguments.
  void check(const double* history, Index members, Index steps,
             std::span<const double> times) const;

 private:
  void fill_phase(float* sequence, Index length, double time) const;

  std::unique_ptr<Forecaster> engine_;
  ForecasterSection section_;
  Index threads_ = 1;
  std::vector<float> sequences_;
};

}  // namespace podleap
