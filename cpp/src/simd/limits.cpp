// Compiled once per instruction set, under the same rule as kernels.cpp.

#include "simd/limits.hpp"

#include "simd/vector.hpp"

namespace podleap::simd {
namespace {

double multiply_add(Index rounds) {
  constexpr int chains = 12;
  volatile float unknown = 0.5F;  // So that the compiler can neither fold nor drop the loop.
  const Vector factor = Vector{} + unknown;
  Vector sums[chains];
  for (Vector& sum : sums) sum = Vector{} + unknown;
  for (Index round = 0; round < rounds; ++round) {
#pragma GCC unroll 12
    for (Vector& sum : sums) sum = sum * factor + factor;
  }
  for (const Vector& sum : sums) unknown = sum[0] + sum[lanes - 1];
  return 2.0 * chains * lanes * static_cast<double>(rounds);
}

float read(const float* values, Index count) {
  Vector sums[4] = {};
  for (Index first = 0; first + 64 <= count; first += 64) {
#pragma GCC unroll 16
    for (int n = 0; n < 64 / lanes; ++n) sums[n % 4] += load(values + first + n * lanes);
  }
  float total = 0;
  for (int n = 0; n < 4 * lanes; ++n) total += sums[n / lanes][n % lanes];
  return total;
}

}  // namespace

template <InstructionSet>
const LimitKernels& limit_kernels_for() {
  static constexpr LimitKernels table{.multiply_add = multiply_add, .read = read};
  return table;
}

template const LimitKernels& limit_kernels_for<target>();

}  // namespace podleap::simd
