#include "forecast/native.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "forecast/program.hpp"

namespace podleap {
namespace {

using Kind = Operation::Kind;

/// Members advance together up to about this many rows, beyond which caches overflow.
constexpr Index rows_at_once = 132;

Index divide_up(Index value, Index divisor) { return (value + divisor - 1) / divisor; }

/// Rows are ordered by window, oldest first, then by member. So the window that finishes is
/// always the first rows, and a shared value repeats with the number of members.
class Wavefront final : public Forecaster {
 public:
  Wavefront(Program program, const ForecastShape& shape, const simd::Kernels& kernels)
      : program_(std::move(program)),
        shape_(shape),
        kernels_(kernels),
        values_(program_.operations.size() + 1),
        states_(program_.operations.size()) {
    assign_buffers();
  }

  void extend(const Sequences& sequences) override {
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

 private:
  struct Value {
    simd::Input rows;
    int period = 1;  // after which the rows repeat
  };
  struct State {
    int buffer = 0;
    Index stride = 0;
    Floats hidden, old_hidden, cells;  // of an LSTM
  };

  /// Results share buffers once they are dead, so that deep networks stay in cache.
  void assign_buffers() {
    const auto& operations = program_.operations;
    std::vector<std::size_t> last_use(values_.size()), busy_until;
    for (std::size_t n = 0; n < operations.size(); ++n) {
      last_use[operations[n].input] = last_use[operations[n].skip] = n;
    }
    for (std::size_t n = 0; n < operations.size(); ++n) {
      const bool lstm = operations[n].kind == Kind::lstm;
      const Index multiple = Index{kernels_.lanes} * (lstm ? 1 : 4);
      // An odd number of cache lines keeps the rows of a column out of each other's cache sets.
      states_[n].stride =
          (divide_up(divide_up(operations[n].width, multiple) * multiple, 16) | 1) * 16;
      if (lstm) continue;
      auto free = std::ranges::find_if(busy_until, [&](std::size_t until) { return until < n; });
      if (free == busy_until.end()) free = busy_until.emplace(free);
      *free = last_use[n + 1];
      states_[n].buffer = static_cast<int>(free - busy_until.begin());
    }
    buffers_.resize(busy_until.size());
  }

  void reserve(Index members, Index open) {
    const auto grow = [](Floats& floats, std::size_t size) {
      if (floats.size() < size) floats.resize(size);
    };
    for (std::size_t n = 0; const Operation& operation : program_.operations) {
      State& state = states_[n++];
      const Index per_window = members * state.stride;
      if (operation.kind == Kind::lstm) {
        for (Floats* floats : {&state.hidden, &state.old_hidden, &state.cells}) {
          grow(*floats, (open + 1) * per_window);
        }
      } else {
        grow(buffers_[state.buffer],
             (operation.reach == Reach::window ? open : operation.steps) * per_window);
      }
    }
  }

  /// Window k reads the snapshots [k ahead, k ahead + window) and predicts the next `ahead`.
  void sweep(float* sequence, Index stride, Index calls) {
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
        values_[n + 1] = run(operation, states_[n]);
        ++n;
      }
      dropped_ = finishing ? members_ : 0;
      if (!finishing) continue;

      ++finished;
      const simd::Input& prediction = values_.back().rows;
      for (Index row = 0; row < members_ * ahead; ++row) {
        float* next = sequence + row / ahead * stride + (time + 1 + row % ahead) * modes;
        for (Index m = 0; m < modes; ++m) next[m] += prediction.data[row * prediction.stride + m];
      }
    }
  }

  Value run(const Operation& operation, State& state) {
    const int rows = operation.reach == Reach::window ? open_rows_ : members_ * operation.steps;
    const simd::Input in = values_[operation.input].rows;
    const simd::Product product{.rows = rows,
                                .first = in,
                                .second = {},
                                .weights = operation.weights.data(),
                                .panels = operation.panels,
                                .start = {.data = operation.bias.data()},
                                .start_period = 1};
    simd::Output out{.data = buffers_[state.buffer].data(), .stride = state.stride};
    switch (operation.kind) {
      case Kind::linear:
        kernels_.linear(product, operation.rectify, out);
        break;
      case Kind::lstm:
        out.data = run_lstm(operation, product, state);
        break;
      case Kind::layer_norm:
        kernels_.layer_norm(rows, in, operation.weights.data(), operation.bias.data(),
                            operation.epsilon, out);
        break;
      case Kind::add:
        kernels_.add(rows, in, values_[operation.skip].rows, values_[operation.skip].period, out);
        break;
      case Kind::scale:
        for (Index r = 0; r < rows; ++r) {
          for (Index n = 0; n < in.width; ++n) {
            out.data[r * out.stride + n] =
                in.data[r * in.stride + n] * operation.weights[n] + operation.bias[n];
          }
        }
        break;
      case Kind::split:
        for (Index r = 0; r < rows; ++r) {
          std::copy_n(
              in.data + r / operation.steps * in.stride + r % operation.steps * operation.width,
              operation.width, out.data + r * out.stride);
        }
        break;
    }
    return {.rows = {.data = out.data, .stride = out.stride, .width = operation.width},
            .period = rows};
  }

  /// Reads the old state past the window that has finished and writes the new one from row 0,
  /// so the open windows stay contiguous without being moved.
  float* run_lstm(const Operation& operation, simd::Product product, State& state) const {
    std::swap(state.hidden, state.old_hidden);
    float* old_hidden = state.old_hidden.data() + dropped_ * state.stride;
    float* old_cells = state.cells.data() + dropped_ * state.stride;
    if (opening_) {
      for (float* old : {old_hidden, old_cells}) {
        std::fill_n(old + (open_rows_ - members_) * state.stride, members_ * state.stride, 0.F);
      }
    }
    product.second = {.data = old_hidden, .stride = state.stride, .width = operation.width};
    if (operation.input_applied) {
      product.start = std::exchange(product.first, {});
      product.start_period = members_;
    }
    kernels_.lstm(product, old_cells, state.cells.data(),
                  {.data = state.hidden.data(), .stride = state.stride});
    return state.hidden.data();
  }

  Program program_;
  ForecastShape shape_;
  const simd::Kernels& kernels_;
  std::vector<Value> values_;
  std::vector<State> states_;
  std::vector<Floats> buffers_;
  int members_ = 0;
  int open_rows_ = 0;
  int dropped_ = 0;  // rows at the front of each old state that have finished
  bool opening_ = false;
};

}  // namespace

std::unique_ptr<Forecaster> make_native_forecaster(const nlohmann::json& layers,
                                                   std::span<const float> weights,
                                                   const ForecastShape& shape,
                                                   const simd::Kernels& kernels) {
  return std::make_unique<Wavefront>(Program::compile(layers, weights, shape, kernels.lanes), shape,
                                     kernels);
}

}  // namespace podleap
