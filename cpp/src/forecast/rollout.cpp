#include "forecast/rollout.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>
#include <utility>

#include "parallel/failure.hpp"
#include "parallel/hash.hpp"

namespace podleap {

ForecastShape forecast_shape(const nlohmann::json& section) {
  constexpr Index largest = 16384;
  const auto size = [&](const char* key) {
    const Index value = section.at(key);
    if (value < 1 || value > largest) refuse(key, " is ", value, ", but must be 1 to ", largest, ".");
    return static_cast<int>(value);
  };
  return {.modes = size("modes"), .window = size("window"), .ahead = size("ahead")};
}

Rollout::Rollout(std::unique_ptr<Forecaster> engine, const ForecastShape& shape,
                 std::vector<float> residuals)
    : engine_(std::move(engine)), shape_(shape), residuals_(std::move(residuals)) {}

void Rollout::run(const double* history, Index members, Index steps, double* future,
                  const std::optional<NoiseKey>& noise) {
  const Index modes = shape_.modes, known = shape_.window * modes, per_call = shape_.ahead * modes;
  if (members < 0 || steps < 0) refuse("cannot roll out ", steps, " steps of ", members, " members.");
  for (Index n = 0; n < members * known; ++n) {
    if (!std::islessequal(std::abs(history[n]), std::numeric_limits<float>::max())) {
      refuse("the history is ", std::isnan(history[n]) ? "NaN" : "infinite", " at snapshot ",
             n % known / modes, ", mode ", n % modes, ".");
    }
  }
  const Index choices = std::ssize(residuals_) / per_call;
  if (noise && choices == 0) refuse("this forecaster has no residuals to draw noise from.");
  if (members == 0 || steps == 0) return;

  const Index calls = (steps + shape_.ahead - 1) / shape_.ahead, stride = known + calls * per_call;
  sequences_.assign(members * stride, 0);
  for (Index member = 0; member < members; ++member) {
    float* sequence = &sequences_[member * stride];
    std::copy_n(history + member * known, known, sequence);
    for (Index call = 0; noise && call < calls; ++call) {
      const auto draw = hash(hash(noise->seed, member), noise->first_step + call * shape_.ahead);
      std::copy_n(&residuals_[draw % choices * per_call], per_call, sequence + known + call * per_call);
    }
  }
  engine_->extend({.values = sequences_.data(), .members = members, .calls = calls});
  for (Index member = 0; member < members; ++member) {
    std::copy_n(&sequences_[member * stride + known], steps * modes, future + member * steps * modes);
  }
}

}  // namespace podleap
