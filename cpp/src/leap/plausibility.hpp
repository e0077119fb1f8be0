#pragma once

#include <optional>
#include <span>

#include "leap/decision.hpp"
#include "rom/calibration.hpp"

namespace podleap {

/// Why a state is unlike the training data, if it is.
std::optional<Reason> doubt_about_state(const Calibration& limits, std::span<const double> state,
                                        double residual);

/// The same for a forecast, (steps, modes). A guided one is made of recorded motion, so only its
/// norm is checked.
std::optional<Reason> doubt_about_forecast(const Calibration& limits,
                                           std::span<const double> forecast, Index modes,
                                           bool guided);

}  // namespace podleap
