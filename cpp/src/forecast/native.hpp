#pragma once

#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <span>

#include "forecast/forecaster.hpp"
#include "simd/kernels.hpp"

namespace podleap {

/// The engine for the built-in layers. Threads share the members of an ensemble.
std::unique_ptr<Forecaster> make_native_forecaster(const nlohmann::json& layers,
                                                   std::span<const float> weights,
                                                   const ForecastShape& shape,
                                                   const simd::Kernels& kernels = simd::kernels());

}  // namespace podleap
