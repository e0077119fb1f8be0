// Compiled once per instruction set. Nothing here may call an inline function of another header:
// the linker could keep this file's copy of it for a processor that cannot run it.

#include "simd/kernels.hpp"

#include "simd/vector.hpp"

namespace podleap::simd {
namespace {

/// Keeps a NaN. GCC turns the plain form into a compare and a blend, which is slower.
[[gnu::always_inline]] inline Vector clamp(Vector value, float low, float high) {
  const Vector floor = Vector{} + low, ceiling = Vector{} + high;
#ifdef __AVX512F__
  return _mm512_maskz_min_ps(0xFFFF, ceiling, _mm512_maskz_max_ps(0xFFFF, floor, value));
#elif defined(__AVX2__)
  return _mm256_min_ps(ceiling, _mm256_max_ps(floor, value));
#else
  value = value < floor ? floor : value;
  return value > ceiling ? ceiling : value;
#endif
}

/// 2^x to 2e-7, for x clamped so that a product of three results stays finite.
[[gnu::always_inline]] inline Vector power_of_two(Vector x) {
  x = clamp(x, -30, 30);
  // Adding this rounds to an integer, and leaves that integer, biased, in the lowest bits.
  constexpr float rounder = 0x1.8p23F + 127;
  const Vector rounded = x + rounder, f = x - (rounded - rounder);
  const Vector fraction =
      1 + f * (0.69314698F +
               f * (0.24022242F + f * (0.055507337F + f * (0.0096715127F + f * 0.0013264727F))));
  return fraction * __builtin_bit_cast(Vector, __builtin_bit_cast(Bits, rounded) << 23);
}

template <int Rows>
[[gnu::always_inline]] inline void accumulate(Vector (&sums)[Rows][4], const Input& in, Index row,
                                              const float*& weights) {
  const float* x = in.data + row * in.stride;
#pragma GCC unroll 2
  for (int k = 0; k < in.width; ++k, weights += panel_width) {
#pragma GCC unroll 4
    for (int v = 0; v < 4; ++v) {
      const Vector weight = load(weights + v * lanes);
#pragma GCC unroll 6
      for (int r = 0; r < Rows; ++r) sums[r][v] += x[r * in.stride + k] * weight;
    }
  }
}

/// Rows [row, row + count) of one panel, count <= Rows. `phase` is row % start_period.
template <int Rows, bool Rectify>
[[gnu::always_inline]] inline void tile(const Product& p, Index panel, Index row, int count,
                                        int& phase, float* out, Index out_stride) {
  if constexpr (Rows > 1) {
    if (count < Rows) return tile<Rows - 1, Rectify>(p, panel, row, count, phase, out, out_stride);
  }
  Vector sums[Rows][4];
#pragma GCC unroll 6
  for (int r = 0; r < Rows; ++r) {
    const float* start = p.start.data + phase * p.start.stride + panel * panel_width;
    phase = phase + 1 == p.start_period ? 0 : phase + 1;
#pragma GCC unroll 4
    for (int v = 0; v < 4; ++v) sums[r][v] = load(start + v * lanes);
  }
  const float* weights = p.weights + panel * p.depth * panel_width;
  accumulate(sums, p.first, row, weights);
  accumulate(sums, p.second, row, weights);
#pragma GCC unroll 6
  for (int r = 0; r < Rows; ++r) {
#pragma GCC unroll 4
    for (int v = 0; v < 4; ++v) {
      store(out + r * out_stride + v * lanes,
            Rectify ? (sums[r][v] < 0 ? 0 : sums[r][v]) : sums[r][v]);
    }
  }
}

/// Rows [first, end) of one panel, which stays in the first-level cache meanwhile.
template <bool Rectify>
[[gnu::noinline]] void multiply_panel(const Product& product, Index panel, int first, int end,
                                      Output out) {
  const Product p = product;
  int phase = first % p.start_period;
  for (int row = first; row < end;) {
    // A last tile of one row would wait on its own sums, so the last two share their rows.
    const int left = end - row;
    const int count = left >= 2 * tile_rows ? tile_rows : left > tile_rows ? (left + 1) / 2 : left;
    tile<tile_rows, Rectify>(p, panel, row, count, phase, out.data + (row - first) * out.stride,
                             out.stride);
    row += count;
  }
}

void linear(const Product& product, bool rectify, Output out) {
  for (Index panel = 0; panel < product.panels; ++panel) {
    const Output columns{.data = out.data + panel * panel_width, .stride = out.stride};
    (rectify ? multiply_panel<true> : multiply_panel<false>)(product, panel, 0, product.rows,
                                                             columns);
  }
}

// With E = exp(-gate) for i, f, o and exp(-2 gate) for g, sigmoid is 1/(1 + E) and tanh is
// (1 - E)/(1 + E), so c = sigmoid(f) c + sigmoid(i) tanh(g) and h = sigmoid(o) tanh(c) take one
// division each. Short loops let the processor overlap the long chains of several rows.
void lstm(const Product& product, const float* old_cells, float* cells, Output hidden) {
  constexpr int block_rows = 66;
  alignas(64) float gates[block_rows * panel_width];
  for (int first = 0; first < product.rows; first += block_rows) {
    const int rows = product.rows - first < block_rows ? product.rows - first : block_rows;
    for (Index panel = 0; panel < product.panels; ++panel) {
      multiply_panel<false>(product, panel, first, first + rows,
                            {.data = gates, .stride = panel_width});
      for (Index n = 0; n < rows * panel_width; n += lanes)
        store(gates + n, power_of_two(load(gates + n)));
      const Index corner = first * hidden.stride + panel * lanes;
      for (Index r = 0; r < rows; ++r) {
        const float* e = gates + r * panel_width;
        const Vector g = load(e + 2 * lanes), forget = 1 + load(e + lanes);
        const Vector input = (1 + load(e)) * (1 + g);
        const Index at = corner + r * hidden.stride;
        store(cells + at, (load(old_cells + at) * input + (1 - g) * forget) / (forget * input));
      }
      for (Index r = 0; r < rows; ++r) {
        const Index at = corner + r * hidden.stride;
        const Vector e = power_of_two(load(cells + at) * static_cast<float>(tanh_gate_factor));
        const Vector output = 1 + load(gates + r * panel_width + 3 * lanes);
        store(hidden.data + at, (1 - e) / (output * (1 + e)));
      }
    }
  }
}

void layer_norm(int rows, Input in, const float* gain, const float* shift, float epsilon,
                Output out) {
  const float share = 1 / static_cast<float>(in.width);
  for (Index r = 0; r < rows; ++r) {
    const float* x = in.data + r * in.stride;
    float* y = out.data + r * out.stride;
    Vector lanes_sum{};
    const auto total = [&](const auto& term) {
      int n = 0;
      float sum = 0;
      for (lanes_sum = Vector{}; n + lanes <= in.width; n += lanes) lanes_sum += term(load(x + n));
      for (; n < in.width; ++n) sum += term(x[n]);
      for (int half = lanes / 2; half > 0; half /= 2) {
        for (int lane = 0; lane < half; ++lane) lanes_sum[lane] += lanes_sum[lane + half];
      }
      return sum + lanes_sum[0];
    };
    const float mean = share * total([](auto value) { return value; });
    const float variance =
        share * total([&](auto value) { return (value - mean) * (value - mean); });
    const float inverse = 1 / __builtin_sqrtf(variance + epsilon);
#pragma omp simd
    for (int n = 0; n < in.width; ++n) y[n] = (x[n] - mean) * inverse * gain[n] + shift[n];
  }
}

void add(int rows, Input in, Input skip, int period, Output out) {
  for (Index r = 0, phase = 0; r < rows; ++r, phase = phase + 1 == period ? 0 : phase + 1) {
    const float *x = in.data + r * in.stride, *other = skip.data + phase * skip.stride;
    float* y = out.data + r * out.stride;
#pragma omp simd
    for (int n = 0; n < in.width; ++n) y[n] = x[n] + other[n];
  }
}

}  // namespace

template <InstructionSet>
const Kernels& kernels_for() {
  static constexpr Kernels table{
      .lanes = lanes, .linear = linear, .lstm = lstm, .layer_norm = layer_norm, .add = add};
  return table;
}

template const Kernels& kernels_for<target>();

}  // namespace podleap::simd
