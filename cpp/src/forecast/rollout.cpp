#include "forecast/rollout.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "forecast/native.hpp"
#include "forecast/torchscript.hpp"
#include "support/failure.hpp"
#include "support/json.hpp"

namespace podleap {
namespace {

constexpr int phase_channels = 2;
constexpr double most_values = 1e10;
constexpr Index most_window_values = Index{1} << 24;

int size_in(const Json& section, const char* key) {
  constexpr Index largest = 16384;
  const Index value = section.at(key);
  if (value < 1 || value > largest) refuse(key, " is ", value, ", but must be 1 to ", largest, ".");
  return static_cast<int>(value);
}

}  // namespace

Forecaster::Forecaster(const Json& section)
    : modes(size_in(section, "modes")),
      shape{
          .modes = modes, .window = size_in(section, "window"), .ahead = size_in(section, "ahead")},
      layers(section.at("layers").is_null() ? "" : section.at("layers").dump()) {
  if (Index{modes} * (shape.window + shape.ahead) > most_window_values) {
    refuse("a window of ", shape.window, " snapshots of ", modes, " modes is too large.");
  }
  const auto& forcing = section.at("forcing");
  if (forcing.is_null()) return;
  period = forcing.at("period");
  period_in_snapshots = forcing.at("snapshots");
  if (period <= 0 || period_in_snapshots <= 0)
    refuse("the period of the forcing must be positive.");
  shape.modes += phase_channels;
}

Interruption& rollout_interruption() {
  thread_local Interruption interruption = nullptr;
  return interruption;
}

void Rollout::use(const EngineOptions& options) {
  engine_ = forecaster_.is_native()
                ? make_native_engine(Json::parse(forecaster_.layers), forecaster_.parameters,
                                     forecaster_.shape, options.precision)
                : make_torchscript_engine(forecaster_.archive, forecaster_.shape, options.device);
}

void Rollout::check(const double* history, Index members, Index steps,
                    std::span<const double> times) const {
  const Index modes = forecaster_.modes, known = forecaster_.shape.window * modes;
  if (members < 0 || steps < 0 ||
      static_cast<double>(members) * static_cast<double>(steps) * forecaster_.modes > most_values) {
    refuse("cannot roll out ", steps, " steps of ", members, " members.");
  }
  for (Index n = 0; n < members * known; ++n) {
    if (!std::islessequal(std::abs(history[n]), std::numeric_limits<float>::max())) {
      refuse("the history is ", std::isnan(history[n]) ? "NaN" : "infinite", " at snapshot ",
             n % known / modes, ", mode ", n % modes, ".");
    }
  }
  const bool finite = std::ranges::all_of(times, [](double time) { return std::isfinite(time); });
  if (forecaster_.period > 0 && (!finite || (times.size() != 1 && std::ssize(times) != members))) {
    refuse(
        "this model is of a periodically forced flow, so a rollout needs the time of the history's "
        "last snapshot.");
  }
}

/// The network adds nothing to these channels, so every step sees the exact phase.
void Rollout::fill_phase(float* sequence, Index length, double time, Index steps_done) const {
  const double last_known = std::fmod(time / forecaster_.period, 1.0);
  for (Index step = 0; step < length; ++step) {
    const double turns = static_cast<double>(steps_done + step + 1 - forecaster_.shape.window) /
                         forecaster_.period_in_snapshots;
    const double angle = 2 * std::numbers::pi * (last_known + turns);
    float* phase = sequence + step * forecaster_.shape.modes + forecaster_.modes;
    phase[0] = static_cast<float>(std::cos(angle));
    phase[1] = static_cast<float>(std::sin(angle));
  }
}

void Rollout::run(const double* history, Index members, Index steps, double* future,
                  std::span<const double> times) {
  check(history, members, steps, times);
  const Index modes = forecaster_.modes, channels = forecaster_.shape.modes;
  const Index window = forecaster_.shape.window, ahead = forecaster_.shape.ahead;
  if (members == 0 || steps == 0) return;

  const auto copy_rows = [modes](const auto* from, Index from_stride, Index rows, auto* to,
                                 Index to_stride) {
    for (Index row = 0; row < rows; ++row)
      std::copy_n(from + row * from_stride, modes, to + row * to_stride);
  };
  // In parts, between which it can be stopped. Each starts from the last window of the one before.
  const Index part = ahead * std::max<Index>(2048 / members, 2 * window);
  for (Index done = 0; done < steps; done += part) {
    if (rollout_interruption() != nullptr) rollout_interruption()();
    const Index count = std::min(part, steps - done);
    const Index calls = (count + ahead - 1) / ahead, length = window + calls * ahead;
    sequences_.assign(members * length * channels, 0);
    for (Index member = 0; member < members; ++member) {
      float* sequence = &sequences_[member * length * channels];
      const double* known = done == 0 ? history + member * window * modes
                                      : future + (member * steps + done - window) * modes;
      copy_rows(known, modes, window, sequence, channels);
      if (forecaster_.period > 0) fill_phase(sequence, length, times[member % times.size()], done);
    }
    engine_->extend({.values = sequences_.data(), .members = members, .calls = calls}, threads_);
    for (Index member = 0; member < members; ++member) {
      const float* forecast = &sequences_[(member * length + window) * channels];
      copy_rows(forecast, channels, count, future + (member * steps + done) * modes, modes);
    }
  }
}

}  // namespace podleap
