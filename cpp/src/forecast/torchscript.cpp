#include "forecast/torchscript.hpp"

#include "parallel/shared_library.hpp"

namespace podleap {

std::unique_ptr<Forecaster> make_torchscript_forecaster(const std::string& archive,
                                                        const ForecastShape& shape) {
  static const auto open =
      SharedLibrary("libpodleap_torchscript.so", "the TorchScript engine",
                    "It needs the release of LibTorch that podleap was built with.")
          .find<decltype(&podleap_open_torchscript)>("podleap_open_torchscript");
  return std::unique_ptr<Forecaster>(open(archive, shape));
}

}  // namespace podleap
