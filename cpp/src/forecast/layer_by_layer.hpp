#pragma once

#include <vector>

#include "forecast/operations.hpp"

namespace podleap {

/// Runs one window at a time, each layer on all of its snapshots. With too few windows for a
/// wavefront, this still makes matrix products of everything but the recurrence.
class LayerByLayer {
 public:
  LayerByLayer(const Program& program, const ForecastShape& shape, const simd::Kernels& kernels);

  void extend(const Sequences& sequences);

 private:
  void predict(float* window);
  void run_lstm(const Operation& operation, const simd::Input& in, const simd::Output& hidden);

  const Program& program_;
  ForecastShape shape_;
  Calculator calculator_;
  std::vector<Place> places_;
  std::vector<Value> values_;
  std::vector<Floats> buffers_;
  Floats gates_, cells_;
};

}  // namespace podleap
