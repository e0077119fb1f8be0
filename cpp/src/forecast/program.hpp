#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <span>
#include <vector>

#include "forecast/engine.hpp"
#include "simd/aligned.hpp"
#include "simd/kernels.hpp"

namespace podleap {

using Floats = Aligned<float>;

/// How many floats have room for this many factors.
inline int places_for(int factors, simd::Precision precision) {
  return precision == simd::Precision::float32 ? factors : (factors + 1) / 2;
}

/// How often an operation runs as the wavefront advances by one snapshot.
enum class Reach : std::uint8_t {
  shared,    ///< Before any LSTM: once for all windows, which all read the same snapshot.
  window,    ///< Once for each open window. Only these, the bulk, may multiply in 16 bits.
  finished,  ///< After the last LSTM: only for a window that ends here.
};

/// One operation of the native engine. Values are numbered: 0 is the input, n + 1 the result of
/// operation n.
struct Operation {
  enum class Kind : std::uint8_t { scale, linear, lstm, layer_norm, add, split };
  Kind kind;
  Reach reach;
  int input;
  int width;  // of the result
  /// Rows of the result for each window: 1 until a `split` makes it `ahead`.
  int steps = 1;
  int skip = 0;  // the other operand of `add`
  bool rectify = false;
  /// For an LSTM: its input is already the shared product with its input weights.
  bool input_applied = false;
  float epsilon = 0;
  int panels = 0;
  int depth = 0;  // rows of each panel
  Floats weights{};
  Floats bias{};
  Floats scales{};  // of the columns, in 16 bits

  [[nodiscard]] bool is_narrow() const { return !scales.empty(); }
};

/// A manifest's list of layers, checked, flattened and packed for the kernels.
struct Program {
  /// Whether the input is the whole window, flattened, in place of its latest snapshot.
  bool reads_window = false;
  std::vector<Operation> operations;

  /// `weights` holds each layer's parameters in turn, as PyTorch lays them out.
  static Program compile(const nlohmann::json& layers, std::span<const float> weights,
                         const ForecastShape& shape, const simd::Kernels& kernels);
};

}  // namespace podleap
