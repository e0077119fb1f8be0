#pragma once

#include <cstdint>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <span>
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

/// Which noise a rollout gets. It depends on nothing else, so a run can be repeated or resumed.
struct NoiseKey {
  std::uint64_t seed;
  Index first_step = 0;
};

/// An engine, and the residuals from which its noise is drawn.
class Rollout {
 public:
  /// `residuals` is (any count, ahead, modes). `climate_map` is empty, or (2, modes + 1, modes):
  /// the affine maps from the flow's statistics to those of the engine's noisy rollouts, and back.
  Rollout(std::unique_ptr<Forecaster> engine, const ForecasterSection& section,
          std::vector<float> residuals, std::vector<float> climate_map);

  [[nodiscard]] const ForecasterSection& section() const { return section_; }

  void use_threads(Index threads) { threads_ = threads; }

  /// `history` is (members, window, modes) and `future` (members, steps, modes). A forced flow
  /// needs `times`: when the histories end, for each member or once for all.
  void run(const double* history, Index members, Index steps, double* future,
           const std::optional<NoiseKey>& noise, std::span<const double> times);

 private:
  void check(const double* history, Index members, Index steps,
             std::span<const double> times) const;
  void map_climate(int direction, float* rows, Index count);
  void fill_phase(float* sequence, Index length, double time) const;

  std::unique_ptr<Forecaster> engine_;
  ForecasterSection section_;
  Index threads_ = 1;
  std::vector<float> residuals_;
  std::vector<float> climate_map_;
  std::vector<float> sequences_, mapped_;
};

}  // namespace podleap
