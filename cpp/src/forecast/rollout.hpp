#pragma once

#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <span>
#include <string>
#include <vector>

#include "forecast/engine.hpp"
#include "simd/kernels.hpp"

namespace podleap {

/// A fitted map from a window of coefficients to the next ones.
struct Forecaster {
  Forecaster() = default;
  /// Checks a manifest's section of that name. The weights come separately.
  explicit Forecaster(const nlohmann::json& section);
  [[nodiscard]] bool is_native() const { return !layers.empty(); }

  int modes = 0;
  ForecastShape shape{};
  /// Of a periodic forcing, in time and in snapshots. Zero if there is none.
  double period = 0;
  double period_in_snapshots = 0;
  /// The native engine runs `layers`, which is JSON, with `parameters`. TorchScript runs `archive`.
  std::string layers;
  std::vector<float> parameters;
  std::string archive;
};

/// What this thread's rollouts call now and then, if anything. It may throw, to stop them.
using Interruption = void (*)();
Interruption& rollout_interruption();

struct EngineOptions {
  std::string device = "cpu";                            // for the TorchScript engine
  simd::Precision precision = simd::Precision::float32;  // for the native one

  bool operator==(const EngineOptions&) const = default;
};

/// The plain rollout: an engine that is fed its own output.
class Rollout {
 public:
  /// The forecaster must outlive it.
  explicit Rollout(const Forecaster& forecaster, const EngineOptions& options = {})
      : forecaster_(forecaster) {
    use(options);
  }

  [[nodiscard]] const Forecaster& forecaster() const { return forecaster_; }
  void use_threads(Index threads) { threads_ = threads; }
  void use(const EngineOptions& options);

  /// `history` is (members, window, modes) and `future` (members, steps, modes). A forced flow
  /// needs `times`: when the histories end, for each member or once for all.
  void run(const double* history, Index members, Index steps, double* future,
           std::span<const double> times);
  /// Throws what `run` would throw about its arguments.
  void check(const double* history, Index members, Index steps,
             std::span<const double> times) const;

 private:
  void fill_phase(float* sequence, Index length, double time, Index steps_done) const;

  const Forecaster& forecaster_;
  std::unique_ptr<RolloutEngine> engine_;
  Index threads_ = 1;
  std::vector<float> sequences_;
};

}  // namespace podleap
