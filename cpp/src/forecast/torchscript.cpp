#include "forecast/torchscript.hpp"

#include <dlfcn.h>

#include <filesystem>

#include "parallel/failure.hpp"

namespace podleap {
namespace {

using Open = decltype(&podleap_open_torchscript);

Open load_engine() {
  static const char inside_this_library = 0;
  Dl_info here{};
  dladdr(&inside_this_library, &here);
  const auto path =
      std::filesystem::path(here.dli_fname).replace_filename("libpodleap_torchscript.so");
  // RTLD_LOCAL, because LibTorch exports BLAS symbols that would displace the host's.
  void* library = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
  void* entry = library == nullptr ? nullptr : dlsym(library, "podleap_open_torchscript");
  if (entry == nullptr) {
    refuse("cannot load the TorchScript engine: ", dlerror(),
           ". It needs the release of LibTorch that podleap was built with.");
  }
  return reinterpret_cast<Open>(entry);
}

}  // namespace

std::unique_ptr<Forecaster> make_torchscript_forecaster(const std::string& archive,
                                                        const ForecastShape& shape) {
  static const Open open = load_engine();
  return std::unique_ptr<Forecaster>(open(archive, shape));
}

}  // namespace podleap
