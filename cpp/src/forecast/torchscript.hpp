#pragma once

#include <memory>
#include <string>

#include "forecast/forecaster.hpp"

/// The one entry point of the LibTorch engine's library. The caller owns the result.
extern "C" podleap::Forecaster* podleap_open_torchscript(const std::string& archive,
                                                         const podleap::ForecastShape& shape);

namespace podleap {

/// Loads that library on first use. `archive` is the content of a TorchScript file.
std::unique_ptr<Forecaster> make_torchscript_forecaster(const std::string& archive,
                                                        const ForecastShape& shape);

}  // namespace podleap
