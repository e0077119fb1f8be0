#pragma once

#include <vector>

#include "forecast/operations.hpp"

namespace podleap {

/// Advances all overlapping windows together, so that a step is one matrix product over the
/// windows in place of one matrix-vector product for each.
///
/// Rows are ordered by window, oldest first, then by member. So the window that finishes is
/// always the first rows, and a shared value repeats with the number of members.
class Wavefront {
 public:
  Wavefront(const Program& program, const ForecastShape& shape, const simd::Kernels& kernels);

  void extend(const Sequences& sequences);

 private:
  struct State {
    Floats hidden, old_hidden, cells;  // of an LSTM
  };

  void reserve(Index members, Index open);
  void sweep(float* sequence, Index stride, Index calls);
  Value run(std::size_t number);
  float* run_lstm(const Operation& operation, const simd::Input& in, State& state, Index stride);

  const Program& program_;
  ForecastShape shape_;
  Calculator calculator_;
  std::vector<Place> places_;
  std::vector<Value> values_;
  std::vector<State> states_;
  std::vector<Floats> buffers_;
  int members_ = 0;
  int open_rows_ = 0;
  int dropped_ = 0;  // rows at the front of each old state that have finished
  bool opening_ = false;
};

}  // namespace podleap
