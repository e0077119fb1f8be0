#include "forecast/wavefront.hpp"

#include <algorithm>
#include <utility>

namespace podleap {
namespace {

/// Members advance together up to about this many rows, beyond which caches overflow.
constexpr Index rows_at_once = 132;

}  // namespace

Wavefront::Wavefront(const Program& program, const ForecastShape& shape,
                     const simd::Kernels& kernels)
    : program_(program),
      shape_(shape),
      calculator_(kernels),
      places_(assign_places(program, kernels.lanes)),
      values_(places_.size() + 1),
      states_(places_.size()),
      buffers_(places_.size()) {}

void Wavefront::extend(const Sequences& sequences) {
  const Index stride = sequences.length(shape_) * shape_.modes;
  const bool recurrent = program_.operations.front().reach != Reach::finished;
  const Index open =
      recurrent ? std::min(sequences.calls, divide_up(shape_.window, shape_.ahead)) : 1;
  const Index group = std::clamp<Index>(rows_at_once / open, 1, sequences.members);
  reserve(group, open);
  for (Index first = 0; first < sequences.members; first += group) {
    members_ = static_cast<int>(std::min(group, sequences.members - first));
    sweep(sequences.values + first * stride, stride, sequences.calls);
  }
}

void Wavefront::reserve(Index members, Index open) {
  for (std::size_t n = 0; n < places_.size(); ++n) {
    const Operation& operation = program_.operations[n];
    const Index per_window = members * places_[n].stride;
    if (operation.kind == Operation::Kind::lstm) {
      for (Floats* floats : {&states_[n].hidden, &states_[n].old_hidden, &states_[n].cells}) {
        grow(*floats, (open + 1) * per_window);
      }
    } else {
      grow(buffers_[places_[n].buffer],
           (operation.reach == Reach::window ? open : operation.steps) * per_window);
    }
  }
}

/// Window k reads the snapshots [k ahead, k ahead + window) and predicts the next `ahead`.
void Wavefront::sweep(float* sequence, Index stride, Index calls) {
  const Index modes = shape_.modes, window = shape_.window, ahead = shape_.ahead;
  Index opened = 0, finished = 0;
  dropped_ = 0;
  for (Index time = 0; finished < calls; ++time) {
    opening_ = opened < calls && time == opened * ahead;
    if (opening_) ++opened;
    if (opened == finished) continue;
    const bool finishing = time == finished * ahead + window - 1;
    open_rows_ = static_cast<int>(opened - finished) * members_;

    const Index span = program_.reads_window ? window : 1;
    const float* input = sequence + std::max<Index>(time + 1 - span, 0) * modes;
    values_[0] = {
        .rows = {.data = input, .stride = stride, .width = static_cast<int>(span * modes)},
        .period = members_};
    for (std::size_t n = 0; const Operation& operation : program_.operations) {
      if (operation.reach == Reach::finished && !finishing) break;
      values_[n + 1] = run(n);
      ++n;
    }
    dropped_ = finishing ? members_ : 0;
    if (!finishing) continue;

    ++finished;
    add_prediction(shape_, values_.back().rows, members_, sequence + (time + 1) * modes, stride);
  }
}

Value Wavefront::run(std::size_t number) {
  const Operation& operation = program_.operations[number];
  const int rows = operation.reach == Reach::window ? open_rows_ : members_ * operation.steps;
  const simd::Input& in = values_[operation.input].rows;
  simd::Output out{.data = buffers_[places_[number].buffer].data(),
                   .stride = places_[number].stride};
  if (operation.kind == Operation::Kind::lstm) {
    out.data = run_lstm(operation, in, states_[number], out.stride);
  } else {
    calculator_.apply(operation, rows, in, values_[operation.skip], out);
  }
  return {.rows = {.data = out.data, .stride = out.stride, .width = operation.width},
          .period = rows};
}

/// Reads the old state past the window that has finished and writes the new one from row 0,
/// so the open windows stay contiguous without being moved.
float* Wavefront::run_lstm(const Operation& operation, const simd::Input& in, State& state,
                           Index stride) {
  simd::Product product = product_of(operation, in, open_rows_);
  std::swap(state.hidden, state.old_hidden);
  float* old_hidden = state.old_hidden.data() + dropped_ * stride;
  float* old_cells = state.cells.data() + dropped_ * stride;
  if (opening_) {
    for (float* old : {old_hidden, old_cells}) {
      std::fill_n(old + (open_rows_ - members_) * stride, members_ * stride, 0.F);
    }
  }
  product.second = {.data = old_hidden, .stride = stride, .width = operation.width};
  if (operation.input_applied) {
    product.start = std::exchange(product.first, {});
    product.start_period = members_;
  }
  calculator_.lstm(product, old_cells, state.cells.data(),
                   {.data = state.hidden.data(), .stride = stride});
  return state.hidden.data();
}

}  // namespace podleap
