#pragma once

#include <cstdint>

#include "podleap/field.hpp"
#include "podleap/instruction_set.hpp"

namespace podleap::simd {

/// Of the factors in a product. Sums always have 32 bits. Two values of 16 bits share the place of
/// one float, and one instruction multiplies and adds both.
enum class Precision : std::uint8_t { float32, int16, bfloat16 };

/// Rows of `width` values, `stride` apart.
struct Input {
  const float* data = nullptr;
  Index stride = 0;
  int width = 0;
};

/// Rows with room for a whole number of panels, or of vectors for the state of an LSTM.
struct Output {
  float* data;
  Index stride;
};

/// start + [first, second] times weights, for `rows` rows. Weights are packed in panels of four
/// vectors of columns: (panels, depth, 4 * lanes), of which the inputs use the first rows.
struct Product {
  int rows;
  Input first;
  Input second;
  const float* weights;
  int panels;
  int depth;
  /// Row r starts from row r % start_period of this: a bias, or a product that rows share.
  Input start;
  int start_period;
  /// With int16, what multiplies the sum of each column.
  const float* scales = nullptr;
};

/// What multiplies the packed weights of an LSTM's gates, to spare the kernel from doing so.
inline constexpr double sigmoid_gate_factor = -1.4426950408889634;  // -1 / ln 2
inline constexpr double tanh_gate_factor = 2 * sigmoid_gate_factor;

struct Kernels {
  int lanes;
  Precision precision;
  void (*linear)(const Product& product, bool rectify, Output out);
  /// Null in float32. Writes each row as the pairs of `first`, those of `second`, and its scale.
  void (*narrow)(int rows, Input first, Input second, Output out);
  /// This and `lstm` multiply in `precision`. In 16 bits, their only input is from `narrow`.
  void (*narrow_linear)(const Product& product, bool rectify, Output out);
  /// Each panel holds the gates i, f, g, o of `lanes` cells. `cells` may lie at or before
  /// `old_cells` in the same buffer, and all three have the same stride.
  void (*lstm)(const Product& product, const float* old_cells, float* cells, Output hidden);
  void (*layer_norm)(int rows, Input in, const float* gain, const float* shift, float epsilon,
                     Output out);
  /// out = in + row r % period of `skip`.
  void (*add)(int rows, Input in, Input skip, int period, Output out);
};

template <InstructionSet>
const Kernels& kernels_for(Precision precision);

/// Those for podleap::instruction_set().
const Kernels& kernels(Precision precision);

}  // namespace podleap::simd
