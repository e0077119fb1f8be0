#pragma once

#include <memory>
#include <string>

#include "forecast/engine.hpp"

/// The one entry point of the LibTorch engine's library. The caller owns the result.
extern "C" podleap::RolloutEngine* podleap_open_torchscript(const std::string& archive,
                                                            const podleap::ForecastShape& shape,
                                                            const std::string& device);

namespace podleap {

/// Loads that library on first use. `archive` is the content of a TorchScript file.
std::unique_ptr<RolloutEngine> make_torchscript_engine(const std::string& archive,
                                                       const ForecastShape& shape,
                                                       const std::string& device);

}  // namespace podleap
