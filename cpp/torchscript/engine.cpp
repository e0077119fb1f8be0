// The only file that includes LibTorch, whose headers take long to compile.

#include <ATen/Parallel.h>
#include <ATen/ops/from_blob.h>
#include <c10/core/InferenceMode.h>
#include <dlfcn.h>
#include <torch/csrc/jit/api/module.h>
#include <torch/csrc/jit/serialization/import.h>

#include <sstream>

#include "forecast/torchscript.hpp"
#include "support/failure.hpp"

// From whichever OpenMP runtime LibTorch uses, if any.
extern "C" [[gnu::weak]] int omp_get_max_threads();
extern "C" [[gnu::weak]] void omp_set_num_threads(int);

namespace podleap {
namespace {

/// Sets how many threads LibTorch uses, for a while. at::set_num_threads would change the host's
/// own use of LibTorch for good.
class ThreadLimit {
 public:
  explicit ThreadLimit(Index threads) {
    if (omp_get_max_threads == nullptr) return;
    threads_ = omp_get_max_threads();
    at::get_num_threads();  // Its first call sets the count, so let that happen before we do.
    omp_set_num_threads(static_cast<int>(threads));
  }
  ~ThreadLimit() {
    if (threads_ > 0) omp_set_num_threads(threads_);
  }
  ThreadLimit(const ThreadLimit&) = delete;
  ThreadLimit& operator=(const ThreadLimit&) = delete;

 private:
  int threads_ = 0;
};

template <class Action>
auto with_torch(const char* doing, Index threads, const Action& action) {
  const ThreadLimit limit(threads);
  try {
    return action();
  } catch (const c10::Error& error) {
    refuse("cannot ", doing, " the TorchScript forecaster: ", error.what_without_backtrace());
  } catch (const std::exception& error) {
    refuse("cannot ", doing, " the TorchScript forecaster: ", error.what());
  }
}

c10::Device device_named(const std::string& name) {
  const c10::Device device(name);
  // Only now, since it is large. A host without Python has not loaded it.
  if (device.is_cuda() && dlopen("libtorch_cuda.so", RTLD_NOW) == nullptr)
    refuse("the device ", in_quotes(name), " needs a LibTorch with CUDA.");
  return device;
}

torch::jit::Module load_frozen(const std::string& archive, c10::Device device) {
  std::istringstream stream(archive);
  torch::jit::Module module = torch::jit::load(stream, device);
  if (!module.hasattr("training")) return module;  // Already frozen.
  module.eval();
  return torch::jit::freeze(module);
}

class TorchScript final : public RolloutEngine {
 public:
  TorchScript(const std::string& archive, const ForecastShape& shape, c10::Device device)
      : module_(load_frozen(archive, device)), shape_(shape), device_(device) {}

  void extend(const Sequences& sequences, Index threads) override {
    with_torch("run", threads, [&] {
      const c10::InferenceMode inference;
      const at::Tensor given = at::from_blob(
          sequences.values, {sequences.members, sequences.length(shape_), shape_.modes});
      const at::Tensor all = given.to(device_);
      for (Index call = 0; call < sequences.calls; ++call) {
        const Index first = call * shape_.ahead;
        // A copy, since a module may change its input in place.
        const at::Tensor window =
            all.narrow(1, first, shape_.window).clone(at::MemoryFormat::Contiguous);
        const at::Tensor prediction = module_.forward({window}).toTensor();
        const at::Tensor next = all.narrow(1, first + shape_.window, shape_.ahead);
        if (prediction.sizes() != next.sizes()) {
          refuse("it maps ", window.sizes(), " to ", prediction.sizes(), ", not to ", next.sizes(),
                 ".");
        }
        next.add_(prediction);
      }
      if (!device_.is_cpu()) given.copy_(all);
    });
  }

 private:
  torch::jit::Module module_;
  ForecastShape shape_;
  c10::Device device_;
};

}  // namespace
}  // namespace podleap

podleap::RolloutEngine* podleap_open_torchscript(const std::string& archive,
                                                 const podleap::ForecastShape& shape,
                                                 const std::string& device) {
  return podleap::with_torch("load", 1, [&] {
    return new podleap::TorchScript(archive, shape, podleap::device_named(device));
  });
}
