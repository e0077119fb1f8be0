#include "forecast/native.hpp"

#include <algorithm>
#include <deque>
#include <utility>

#include "forecast/layer_by_layer.hpp"
#include "forecast/wavefront.hpp"
#include "mpi/slab.hpp"
#include "support/threads.hpp"

namespace podleap {
namespace {

/// With fewer rows than this on average, a wavefront's products wait for their weights.
constexpr double fewest_wavefront_rows = 1.7;

class Native final : public RolloutEngine {
 public:
  Native(Program program, const ForecastShape& shape, const simd::Kernels& kernels)
      : program_(std::move(program)), shape_(shape), kernels_(kernels) {
    for (const Operation& operation : program_.operations) {
      const int rows = operation.reach == Reach::window ? shape.window : operation.steps;
      work_per_call_ += static_cast<double>(operation.weights.size()) * rows;
    }
  }

  void extend(const Sequences& sequences, Index threads) override {
    const auto calls = static_cast<double>(sequences.calls);
    const double work = work_per_call_ * calls * static_cast<double>(sequences.members);
    threads = std::min(threads_worth_waking(threads, work), sequences.members);
    while (std::ssize(workers_) < threads) {
      workers_.push_back(
          {.wavefront = {program_, shape_, kernels_}, .layered = {program_, shape_, kernels_}});
    }
    const bool recurrent = program_.operations.front().reach != Reach::finished;
    const double overlap = calls * shape_.window / (shape_.window + (calls - 1) * shape_.ahead);
    crew_.run(threads, [&](Index part) {
      const auto [first, members] = Slab::share(sequences.members, part, threads);
      const Sequences share{
          .values = sequences.values + first * sequences.length(shape_) * shape_.modes,
          .members = members,
          .calls = sequences.calls};
      if (recurrent && overlap * static_cast<double>(share.members) < fewest_wavefront_rows) {
        workers_[part].layered.extend(share);
      } else {
        workers_[part].wavefront.extend(share);
      }
    });
  }

 private:
  struct Worker {
    Wavefront wavefront;
    LayerByLayer layered;
  };

  Program program_;
  ForecastShape shape_;
  const simd::Kernels& kernels_;
  double work_per_call_ = 0;
  std::deque<Worker> workers_;
  Crew crew_;
};

}  // namespace

std::unique_ptr<RolloutEngine> make_native_engine(const nlohmann::json& layers,
                                                  std::span<const float> weights,
                                                  const ForecastShape& shape,
                                                  simd::Precision precision) {
  const simd::Kernels& kernels = simd::kernels(precision);
  return std::make_unique<Native>(Program::compile(layers, weights, shape, kernels), shape,
                                  kernels);
}

}  // namespace podleap
