// Compiled once per instruction set. Nothing here may call an inline function of another header:
// the linker could keep this file's copy of it for a processor that cannot run it.

#include "simd/kernels.hpp"

#include "simd/arithmetic.hpp"

namespace podleap::simd {
namespace {

using enum Precision;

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

/// The sum of `term` over the values of a row.
template <class Term>
[[gnu::always_inline]] inline float total(const float* row, int width, const Term& term) {
  int n = 0;
  float sum = 0;
  Vector sums{};
  for (; n + lanes <= width; n += lanes) sums += term(load(row + n));
  for (; n < width; ++n) sum += term(row[n]);
  for (int half = lanes / 2; half > 0; half /= 2) {
    for (int lane = 0; lane < half; ++lane) sums[lane] += sums[lane + half];
  }
  return sum + sums[0];
}

/// In int16, each row and each column is scaled to the length 2^15. By the Cauchy-Schwarz
/// inequality, no sum of their products can then overflow.
template <Precision P>
void narrow(int rows, Input first, Input second, Output out) {
  const Index pairs = (first.width + 1) / 2 + (second.width + 1) / 2;
  for (Index r = 0; P == int16 && r < rows; ++r) {
    const auto square = [](auto value) { return value * value; };
    const float squares = total(first.data + r * first.stride, first.width, square) +
                          total(second.data + r * second.stride, second.width, square);
    out.data[r * out.stride + pairs] = __builtin_sqrtf(squares + 1e-36F) * (1.F / 32767);
  }
  for (Index r = 0; r < rows; ++r) {
    const float gain = P == int16 ? 1 / out.data[r * out.stride + pairs] : 1;
    auto* halves = reinterpret_cast<Half*>(out.data + r * out.stride);
    const auto append = [&](const float* x, int width) {
#pragma omp simd
      for (int n = 0; n < width; ++n) halves[n] = rounded<P>(gain * x[n]);
      halves += width;
      if (width % 2 == 1) *halves++ = 0;
    };
    append(first.data + r * first.stride, first.width);
    append(second.data + r * second.stride, second.width);
  }
}

template <Precision P, int Rows, class Sum>
[[gnu::always_inline]] inline void accumulate(Sum (&sums)[Rows][4], const Input& in, Index row,
                                              const float*& weights) {
  const float* x = in.data + row * in.stride;
#pragma GCC unroll 2
  for (int k = 0; k < in.width; ++k, weights += panel_width) {
#pragma GCC unroll 4
    for (int v = 0; v < 4; ++v) {
      const Vector weight = load(weights + v * lanes);
#pragma GCC unroll 6
      for (int r = 0; r < Rows; ++r) {
        if constexpr (P == float32) {
          sums[r][v] += x[r * in.stride + k] * weight;
        } else {
          const Bits pair = Bits{} + reinterpret_cast<const Pair*>(x)[r * in.stride + k];
          sums[r][v] = add_products(sums[r][v], pair, __builtin_bit_cast(Bits, weight));
        }
      }
    }
  }
#ifdef __AVX2__
  if constexpr (P != float32) {
    // Without this end, GCC keeps a copy of each sum through the loop, and runs out of registers.
#pragma GCC unroll 24
    for (int n = 0; n < 4 * Rows; ++n)
      asm("" : "+v"(sums[n / 4][n % 4]));  // NOLINT(portability-no-assembler)
  }
#endif
}

template <int Rows>
[[gnu::always_inline]] inline void multiply_integers(Vector (&sums)[Rows][4], const Product& p,
                                                     Index panel, Index row, const float* weights) {
  Integers exact[Rows][4];
#pragma GCC unroll 24
  for (int n = 0; n < 4 * Rows; ++n) exact[n / 4][n % 4] = Integers{};
  accumulate<int16>(exact, p.first, row, weights);
#pragma GCC unroll 24
  for (int n = 0; n < 4 * Rows; ++n) {
    sums[n / 4][n % 4] = __builtin_convertvector(exact[n / 4][n % 4], Vector) *
                         p.first.data[(row + n / 4) * p.first.stride + p.first.width] *
                         load(p.scales + panel * panel_width + n % 4 * lanes);
  }
}

/// Rows [row, row + count) of one panel, count <= Rows. `phase` is row % start_period.
template <Precision P, int Rows, bool Rectify>
[[gnu::always_inline]] inline void tile(const Product& p, Index panel, Index row, int count,
                                        int& phase, float* out, Index out_stride) {
  if constexpr (Rows > 1) {
    if (count < Rows)
      return tile<P, Rows - 1, Rectify>(p, panel, row, count, phase, out, out_stride);
  }
  const float* weights = p.weights + panel * p.depth * panel_width;
  Vector sums[Rows][4];
  if constexpr (P == int16) multiply_integers(sums, p, panel, row, weights);
#pragma GCC unroll 6
  for (int r = 0; r < Rows; ++r) {
    const float* start = p.start.data + phase * p.start.stride + panel * panel_width;
    phase = phase + 1 == p.start_period ? 0 : phase + 1;
#pragma GCC unroll 4
    for (int v = 0; v < 4; ++v)
      sums[r][v] = P == int16 ? sums[r][v] + load(start + v * lanes) : load(start + v * lanes);
  }
  if constexpr (P != int16) accumulate<P>(sums, p.first, row, weights);
  if constexpr (P == float32) accumulate<P>(sums, p.second, row, weights);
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
template <Precision P, bool Rectify>
[[gnu::noinline]] void multiply_panel(const Product& product, Index panel, int first, int end,
                                      Output out) {
  // Without an instruction for them, pairs need spare registers.
  constexpr int most = P == float32 || target == InstructionSet::avx512 ? tile_rows : 2;
  const Product p = product;
  int phase = first % p.start_period;
  for (int row = first; row < end;) {
    // A last tile of one row would wait on its own sums, so the last two share their rows.
    const int left = end - row;
    const int count = left >= 2 * most ? most : left > most ? (left + 1) / 2 : left;
    tile<P, most, Rectify>(p, panel, row, count, phase, out.data + (row - first) * out.stride,
                           out.stride);
    row += count;
  }
}

template <Precision P>
void linear(const Product& product, bool rectify, Output out) {
  for (Index panel = 0; panel < product.panels; ++panel) {
    const Output columns{.data = out.data + panel * panel_width, .stride = out.stride};
    (rectify ? multiply_panel<P, true> : multiply_panel<P, false>)(product, panel, 0, product.rows,
                                                                   columns);
  }
}

// With E = exp(-gate) for i, f, o and exp(-2 gate) for g, sigmoid is 1/(1 + E) and tanh is
// (1 - E)/(1 + E), so c = sigmoid(f) c + sigmoid(i) tanh(g) and h = sigmoid(o) tanh(c) take one
// division each. Short loops let the processor overlap the long chains of several rows.
template <Precision P>
void lstm(const Product& product, const float* old_cells, float* cells, Output hidden) {
  constexpr int block_rows = 66;
  alignas(64) float gates[block_rows * panel_width];
  for (int first = 0; first < product.rows; first += block_rows) {
    const int rows = product.rows - first < block_rows ? product.rows - first : block_rows;
    for (Index panel = 0; panel < product.panels; ++panel) {
      multiply_panel<P, false>(product, panel, first, first + rows,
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
    const float mean = share * total(x, in.width, [](auto value) { return value; });
    const float variance =
        share * total(x, in.width, [&](auto value) { return (value - mean) * (value - mean); });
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

template <Precision P>
const Kernels& table_for() {
  static constexpr Kernels table{.lanes = lanes,
                                 .precision = P,
                                 .linear = linear<float32>,
                                 .narrow = P == float32 ? nullptr : narrow<P>,
                                 .narrow_linear = linear<P>,
                                 .lstm = lstm<P>,
                                 .layer_norm = layer_norm,
                                 .add = add};
  return table;
}

}  // namespace

template <InstructionSet>
const Kernels& kernels_for(Precision precision) {
  if (precision == float32) return table_for<float32>();
  return precision == int16 ? table_for<int16>() : table_for<bfloat16>();
}

template const Kernels& kernels_for<target>(Precision);

}  // namespace podleap::simd
