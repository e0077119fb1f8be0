#include "forecast/program.hpp"

#include <string>
#include <utility>

#include "support/failure.hpp"
#include "support/json.hpp"

namespace podleap {
namespace {

using Kind = Operation::Kind;

constexpr Index most_values_held = Index{1} << 28;

int count_lstms(const Json& layers) {
  int count = 0;
  for (const Json& layer : layers) {
    if (layer.at("type") == "lstm") ++count;
    if (layer.at("type") == "residual") count += count_lstms(layer.at("layers"));
  }
  return count;
}

class Compiler {
 public:
  Compiler(std::span<const float> weights, const ForecastShape& shape, const simd::Kernels& kernels,
           int lstms)
      : weights_(weights),
        shape_(shape),
        kernels_(kernels),
        lanes_(kernels.lanes),
        lstms_left_(lstms),
        width_(shape.modes) {}

  Program finish(const Json& layers) && {
    add_layers(layers);
    require(!in_sequence_, "neither last_step nor flatten ends the sequence");
    require(width_ == shape_.modes && steps_ == shape_.ahead, "the output is not (ahead, modes)");
    require(weights_.empty() && value_ > 0, "there are more weights than the layers use");
    return std::move(program_);
  }

 private:
  static void require(bool condition, const std::string& complaint) {
    if (!condition) refuse("the native engine cannot run this forecaster: ", complaint, ".");
  }

  std::span<const float> take(Index count) {
    require(count > 0 && std::cmp_less_equal(count, weights_.size()), "a layer lacks its weights");
    const auto taken = weights_.first(count);
    weights_ = weights_.subspan(count);
    return taken;
  }

  Operation& emit(Kind kind, int width) {
    const Reach reach = lstms_left_ == 0 ? Reach::finished
                        : recurrent_     ? Reach::window
                                         : Reach::shared;
    width_ = width;
    values_held_ += Index{width} * (reach == Reach::finished ? steps_ : shape_.window);
    require(values_held_ <= most_values_held, "one window would take more than a gigabyte");
    const int input = std::exchange(value_, static_cast<int>(program_.operations.size()) + 1);
    return program_.operations.emplace_back(
        Operation{.kind = kind, .reach = reach, .input = input, .width = width, .steps = steps_});
  }

  void add_layers(const Json& layers) {
    for (const Json& layer : layers) {
      const std::string type = layer.at("type");
      if (type == "linear") {
        add_linear(layer.at("outputs"));
      } else if (type == "lstm") {
        add_lstm(layer.at("outputs"));
      } else if (type == "scale" || type == "layer_norm") {
        add_elementwise(type == "scale" ? Kind::scale : Kind::layer_norm,
                        layer.value("epsilon", 0.F));
      } else if (type == "activation") {
        require(layer.at("function") == "relu" && previous_ == "linear",
                "an activation must be a relu after a linear layer");
        program_.operations.back().rectify = true;
      } else if (type == "residual") {
        add_residual(layer.at("layers"), layer.value("shortcut", Json::array()));
      } else if (type == "last_step" || type == "flatten") {
        end_sequence(type == "flatten");
      } else if (type == "reshape") {
        add_reshape(layer.at("steps"));
      } else {
        require(false, "it has a layer of the unknown type " + in_quotes(type));
      }
      previous_ = type;
    }
  }

  /// `entry(row, column)` is the weight from an input to a packed column. The rows are those of the
  /// product's first input, then the `second` of its second one, then the bias.
  template <class Entry>
  void pack(Operation& operation, int first, int second, Index columns, const Entry& entry) const {
    const auto precision =
        operation.reach == Reach::window ? kernels_.precision : simd::Precision::float32;
    const Index width = Index{4} * lanes_, inputs = Index{first} + second;
    const int depth = operation.depth =
        places_for(first, precision) + places_for(second, precision);
    operation.panels = static_cast<int>((columns + width - 1) / width);
    operation.weights.resize(operation.panels * width * depth);
    operation.bias.resize(operation.panels * width);
    operation.scales.resize(precision == simd::Precision::float32 ? 0 : operation.bias.size());
    std::vector<float> given(inputs), pairs(depth + 1);
    for (Index column = 0; column < columns; ++column) {
      operation.bias[column] = static_cast<float>(entry(inputs, column));
      for (Index row = 0; row < inputs; ++row) given[row] = static_cast<float>(entry(row, column));
      if (operation.is_narrow()) {
        kernels_.narrow(1, {.data = given.data(), .width = first},
                        {.data = given.data() + first, .width = second},
                        {.data = pairs.data(), .stride = 0});
        operation.scales[column] = pairs.back();
      }
      const std::vector<float>& packed = operation.is_narrow() ? pairs : given;
      for (Index row = 0; row < depth; ++row)
        operation.weights[(column / width * depth + row) * width + column % width] = packed[row];
    }
  }

  void add_linear(int outputs) {
    const int inputs = width_;
    const auto matrix = take(Index{inputs} * outputs), bias = take(outputs);
    pack(emit(Kind::linear, outputs), inputs, 0, outputs, [&](Index row, Index column) {
      return row == inputs ? bias[column] : matrix[column * inputs + row];
    });
  }

  void add_lstm(int cells) {
    require(in_sequence_, "an LSTM follows the end of the sequence");
    const int inputs = width_;
    const Index gates = Index{4} * cells;
    const auto from_input = take(gates * inputs), from_hidden = take(gates * cells);
    const auto input_bias = take(gates), hidden_bias = take(gates);
    // Rows are the input, the hidden state and the bias; columns go vector by vector: i, f, g, o.
    const auto entry = [&](Index row, Index column) -> double {
      const Index gate = column / lanes_ % 4, cell = column / lanes_ / 4 * lanes_ + column % lanes_;
      if (cell >= cells) return 0;
      const Index unit = gate * cells + cell;
      const double factor = gate == 2 ? simd::tanh_gate_factor : simd::sigmoid_gate_factor;
      if (row < inputs) return factor * from_input[unit * inputs + row];
      if (row < inputs + cells) return factor * from_hidden[unit * cells + row - inputs];
      return factor * input_bias[unit] + factor * hidden_bias[unit];
    };
    const int columns = (cells + lanes_ - 1) / lanes_ * 4 * lanes_;

    const bool first = !recurrent_;
    if (first) {
      pack(emit(Kind::linear, columns), inputs, 0, columns, [&](Index row, Index column) {
        return entry(row == inputs ? inputs + cells : row, column);
      });
    }
    recurrent_ = true;
    Operation& lstm = emit(Kind::lstm, cells);
    lstm.input_applied = first;
    const int skipped = first ? inputs : 0;
    pack(lstm, inputs - skipped, cells, columns,
         [&](Index row, Index column) { return entry(row + skipped, column); });
    --lstms_left_;
  }

  void add_elementwise(Kind kind, float epsilon) {
    const auto gain = take(width_), shift = take(width_);
    Operation& operation = emit(kind, width_);
    operation.weights.assign(gain.begin(), gain.end());
    operation.bias.assign(shift.begin(), shift.end());
    operation.epsilon = epsilon;
  }

  /// layers(x) + shortcut(x), where an empty shortcut is the identity.
  void add_residual(const Json& layers, const Json& shortcut) {
    require(shortcut.empty() || !in_sequence_, "a shortcut precedes the end of the sequence");
    const auto start = std::tuple(value_, width_, steps_);
    const auto add_branch = [&](const Json& branch) {
      std::tie(value_, width_, steps_) = start;
      previous_ = "residual";
      add_layers(branch);
      return std::tuple(width_, steps_, in_sequence_);
    };
    const auto shape = add_branch(shortcut);
    const int skip = value_;
    require(shape == add_branch(layers), "the branches of a residual block differ in shape");
    emit(Kind::add, width_).skip = skip;
  }

  void end_sequence(bool flatten) {
    require(in_sequence_ && lstms_left_ == 0, "the sequence ends twice, or before an LSTM");
    require(!flatten || value_ == 0, "flatten must be the first layer");
    in_sequence_ = false;
    program_.reads_window = flatten;
    if (flatten) width_ *= shape_.window;
  }

  void add_reshape(int steps) {
    require(!in_sequence_ && steps_ == 1 && steps > 0 && width_ % steps == 0,
            "a reshape does not fit its input");
    steps_ = steps;
    if (steps > 1) emit(Kind::split, width_ / steps);
  }

  std::span<const float> weights_;
  ForecastShape shape_;
  const simd::Kernels& kernels_;
  int lanes_;
  int lstms_left_;
  int width_;
  int value_ = 0;  // what the next layer reads
  int steps_ = 1;
  Index values_held_ = 0;
  bool recurrent_ = false;
  bool in_sequence_ = true;
  std::string previous_;
  Program program_;
};

}  // namespace

Program Program::compile(const Json& layers, std::span<const float> weights,
                         const ForecastShape& shape, const simd::Kernels& kernels) {
  return Compiler(weights, shape, kernels, count_lstms(layers)).finish(layers);
}

}  // namespace podleap
