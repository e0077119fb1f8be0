#include "forecast/operations.hpp"

#include <algorithm>
#include <utility>

namespace podleap {

using Kind = Operation::Kind;

namespace {

/// An odd number of cache lines keeps the rows of a column out of each other's cache sets.
Index stride_for(Index width) { return 16 * (divide_up(width, 16) | 1); }

}  // namespace

std::vector<Place> assign_places(const Program& program, int lanes) {
  const auto& operations = program.operations;
  std::vector<std::size_t> last_use(operations.size() + 1), busy_until;
  for (std::size_t n = 0; n < operations.size(); ++n) {
    last_use[operations[n].input] = last_use[operations[n].skip] = n;
  }
  std::vector<Place> places;
  for (std::size_t n = 0; n < operations.size(); ++n) {
    const Index multiple = Index{lanes} * (operations[n].kind == Kind::lstm ? 1 : 4);
    auto free = std::ranges::find_if(busy_until, [&](std::size_t until) { return until < n; });
    if (free == busy_until.end()) free = busy_until.emplace(free);
    *free = last_use[n + 1];
    places.push_back({.buffer = static_cast<int>(free - busy_until.begin()),
                      .stride = stride_for(divide_up(operations[n].width, multiple) * multiple)});
  }
  return places;
}

simd::Product product_of(const Operation& operation, const simd::Input& in, int rows) {
  return {.rows = rows,
          .first = in,
          .second = {},
          .weights = operation.weights.data(),
          .panels = operation.panels,
          .depth = operation.depth,
          .start = {.data = operation.bias.data()},
          .start_period = 1,
          .scales = operation.scales.data()};
}

simd::Product Calculator::narrowed(simd::Product product) {
  const auto precision = kernels_.precision;
  if (precision == simd::Precision::float32) return product;
  const int width =
      places_for(product.first.width, precision) + places_for(product.second.width, precision);
  const Index stride = stride_for(width + 1);
  grow(pairs_, product.rows * stride);
  kernels_.narrow(product.rows, product.first, std::exchange(product.second, {}),
                  {.data = pairs_.data(), .stride = stride});
  product.first = {.data = pairs_.data(), .stride = stride, .width = width};
  return product;
}

void Calculator::multiply(const Operation& operation, int rows, const simd::Input& in,
                          const simd::Output& out) {
  const simd::Product product = product_of(operation, in, rows);
  operation.is_narrow() ? kernels_.narrow_linear(narrowed(product), operation.rectify, out)
                        : kernels_.linear(product, operation.rectify, out);
}

void Calculator::apply(const Operation& operation, int rows, const simd::Input& in,
                       const Value& skip, const simd::Output& out) {
  switch (operation.kind) {
    case Kind::lstm:
      break;
    case Kind::linear:
      multiply(operation, rows, in, out);
      break;
    case Kind::layer_norm:
      kernels_.layer_norm(rows, in, operation.weights.data(), operation.bias.data(),
                          operation.epsilon, out);
      break;
    case Kind::add:
      kernels_.add(rows, in, skip.rows, skip.period, out);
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
}

void add_prediction(const ForecastShape& shape, const simd::Input& prediction, Index members,
                    float* next, Index member_stride) {
  for (Index row = 0; row < members * shape.ahead; ++row) {
    float* sum = next + row / shape.ahead * member_stride + row % shape.ahead * shape.modes;
    for (Index m = 0; m < shape.modes; ++m) sum[m] += prediction.data[row * prediction.stride + m];
  }
}

}  // namespace podleap
