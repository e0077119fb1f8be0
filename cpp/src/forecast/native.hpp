#pragma once

#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <span>

#include "forecast/engine.hpp"
#include "simd/kernels.hpp"

namespace podleap {

/// The engine for the built-in layers. Threads share the members of an ensemble.
std::unique_ptr<RolloutEngine> make_native_engine(const nlohmann::json& layers,
                                                  std::span<const float> weights,
                                                  const ForecastShape& shape,
                                                  simd::Precision precision);

}  // namespace podleap
