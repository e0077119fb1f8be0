#pragma once

// What the two schedules of the native engine share.

#include <vector>

#include "forecast/program.hpp"
#include "simd/kernels.hpp"

namespace podleap {

inline Index divide_up(Index value, Index divisor) { return (value + divisor - 1) / divisor; }

struct Value {
  simd::Input rows;
  int period = 1;  // after which the rows repeat
};

/// Where the result of an operation goes.
struct Place {
  int buffer;
  Index stride;
};

/// Results share buffers once they are dead, so that deep networks stay in cache.
std::vector<Place> assign_places(const Program& program, int lanes);

/// Of `in` with the operation's weights, starting from its bias.
simd::Product product_of(const Operation& operation, const simd::Input& in, int rows);

/// Runs the operations of one thread.
class Calculator {
 public:
  explicit Calculator(const simd::Kernels& kernels) : kernels_(kernels) {}

  [[nodiscard]] const simd::Kernels& kernels() const { return kernels_; }

  /// Any operation but an LSTM.
  void apply(const Operation& operation, int rows, const simd::Input& in, const Value& skip,
             const simd::Output& out);
  void multiply(const Operation& operation, int rows, const simd::Input& in,
                const simd::Output& out);
  void lstm(const simd::Product& product, const float* old_cells, float* cells,
            const simd::Output& hidden) {
    kernels_.lstm(narrowed(product), old_cells, cells, hidden);
  }

 private:
  simd::Product narrowed(simd::Product product);

  const simd::Kernels& kernels_;
  Floats pairs_;
};

/// Adds (members, ahead) rows of `prediction` to each member's sequence, from `next` on.
void add_prediction(const ForecastShape& shape, const simd::Input& prediction, Index members,
                    float* next, Index member_stride);

}  // namespace podleap
