#include "forecast/torchscript.hpp"

#include "support/shared_library.hpp"

namespace podleap {

std::unique_ptr<RolloutEngine> make_torchscript_engine(const std::string& archive,
                                                       const ForecastShape& shape,
                                                       const std::string& device) {
  static const auto open =
      SharedLibrary("libpodleap_torchscript.so", "the TorchScript engine",
                    "It needs the release of LibTorch that podleap was built with.")
          .find<decltype(&podleap_open_torchscript)>("podleap_open_torchscript");
  return std::unique_ptr<RolloutEngine>(open(archive, shape, device));
}

}  // namespace podleap
