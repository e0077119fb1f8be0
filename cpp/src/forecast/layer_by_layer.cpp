#include "forecast/layer_by_layer.hpp"

namespace podleap {

LayerByLayer::LayerByLayer(const Program& program, const ForecastShape& shape,
                           const simd::Kernels& kernels)
    : program_(program),
      shape_(shape),
      calculator_(kernels),
      places_(assign_places(program, kernels.lanes)),
      values_(places_.size() + 1),
      buffers_(places_.size()) {}

void LayerByLayer::extend(const Sequences& sequences) {
  for (std::size_t n = 0; n < places_.size(); ++n) {
    const Operation& operation = program_.operations[n];
    const int rows = operation.reach == Reach::finished ? operation.steps : shape_.window;
    grow(buffers_[places_[n].buffer], rows * places_[n].stride);
  }
  for (Index member = 0; member < sequences.members; ++member) {
    for (Index call = 0; call < sequences.calls; ++call) {
      predict(sequences.values +
              (member * sequences.length(shape_) + call * shape_.ahead) * shape_.modes);
    }
  }
}

void LayerByLayer::predict(float* window) {
  values_[0] = {.rows = {.data = window, .stride = shape_.modes, .width = shape_.modes},
                .period = shape_.window};
  for (std::size_t n = 0; n < places_.size(); ++n) {
    const Operation& operation = program_.operations[n];
    const bool finished = operation.reach == Reach::finished;
    // After the last LSTM, only the last snapshot of an earlier value counts.
    const auto operand = [&](int number) {
      Value value = values_[number];
      if (finished && (number == 0 || program_.operations[number - 1].reach != Reach::finished)) {
        value.rows.data += (shape_.window - 1) * value.rows.stride;
      }
      return value;
    };
    const int rows = finished ? operation.steps : shape_.window;
    const simd::Output out{.data = buffers_[places_[n].buffer].data(), .stride = places_[n].stride};
    if (operation.kind == Operation::Kind::lstm) {
      run_lstm(operation, operand(operation.input).rows, out);
    } else {
      calculator_.apply(operation, rows, operand(operation.input).rows, operand(operation.skip),
                        out);
    }
    values_[n + 1] = {.rows = {.data = out.data, .stride = out.stride, .width = operation.width},
                      .period = rows};
  }
  add_prediction(shape_, values_.back().rows, 1, window + Index{shape_.window} * shape_.modes, 0);
}

void LayerByLayer::run_lstm(const Operation& operation, const simd::Input& in,
                            const simd::Output& hidden) {
  const Index panel_width = Index{4} * calculator_.kernels().lanes;
  simd::Product step = product_of(operation, {}, 1);
  step.start = in;
  if (!operation.input_applied) {
    const Index stride = operation.panels * panel_width + 16;
    grow(gates_, shape_.window * stride);
    calculator_.multiply(operation, shape_.window, in, {.data = gates_.data(), .stride = stride});
    step.start = {.data = gates_.data(), .stride = stride};
    step.weights += places_for(in.width, calculator_.kernels().precision) * panel_width;
  }
  cells_.assign(hidden.stride, 0);
  for (Index time = 0; time < shape_.window; ++time, step.start.data += step.start.stride) {
    float* row = hidden.data + time * hidden.stride;
    calculator_.lstm(step, cells_.data(), cells_.data(), {.data = row, .stride = hidden.stride});
    step.second = {.data = row, .stride = hidden.stride, .width = operation.width};
  }
}

}  // namespace podleap
