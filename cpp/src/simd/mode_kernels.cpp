// Compiled once per instruction set, under the same rule as kernels.cpp.

#include "simd/mode_kernels.hpp"

#include "simd/vector.hpp"

namespace podleap::simd {
namespace {

constexpr int projected_rows = target == InstructionSet::avx512 ? 4 : 2;

[[gnu::always_inline]] inline Vector load_mode(const float* from) { return load(from); }

[[gnu::always_inline]] inline Vector load_mode(const std::int16_t* from) {
#ifdef __AVX512F__
  const __m256i narrow = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(from));
  return _mm512_maskz_cvtepi32_ps(0xFFFF, _mm512_maskz_cvtepi16_epi32(0xFFFF, narrow));
#elif defined(__AVX2__)
  const __m128i narrow = _mm_loadu_si128(reinterpret_cast<const __m128i*>(from));
  return _mm256_cvtepi32_ps(_mm256_cvtepi16_epi32(narrow));
#else
  using Narrow = std::int16_t __attribute__((vector_size(lanes * sizeof(std::int16_t))));
  Narrow narrow;
  __builtin_memcpy(&narrow, from, sizeof narrow);
  return __builtin_convertvector(narrow, Vector);
#endif
}

[[gnu::always_inline]] inline void prefetch(const void* data, Index first_byte, Index bytes) {
  for (Index line = 0; line < bytes; line += 64) {
    __builtin_prefetch(static_cast<const char*>(data) + first_byte + line);
  }
}

/// The processor keeps ahead of floats by itself, but not of what has to be converted.
template <class Stored>
[[gnu::always_inline]] inline void prefetch_after(const Stored* panel_row) {
  if constexpr (sizeof(Stored) == 2) prefetch(panel_row, 4096, panel_width * 2);
}

/// Nor, beside that, of the streams of a host that is used in place.
template <class Stored>
[[gnu::always_inline]] inline void prefetch_beside(const float* panel) {
  if constexpr (sizeof(Stored) == 2) prefetch(panel, 1024, panel_width * 4);
}

[[gnu::always_inline]] inline void prefetch(const Upcoming& upcoming, Index panel) {
  for (int n = 0; n < upcoming.count; ++n) {
    const Index bytes = panel_width * upcoming.item_bytes[n];
    prefetch(upcoming.data[n], panel * bytes, bytes);
  }
}

template <int Rows, class Stored>
void project_rows(const PackedModes<Stored> packed, const float* rows, Index stride, double* sums,
                  float* partial) {
  for (Index n = 0; n < packed.modes * Rows; ++n) store(partial + n * lanes, Vector{});
  const Stored* mode = packed.values;
  for (Index panel = 0; panel < packed.panels; ++panel, rows += panel_width) {
    prefetch(packed.upcoming, panel);
    Vector x[Rows][4];
#pragma GCC unroll 16
    for (int n = 0; n < 4 * Rows; ++n)
      x[n / 4][n % 4] = load(rows + n / 4 * stride + n % 4 * lanes);
    if (packed.offset.mean != nullptr) {
      prefetch_beside<Stored>(rows);
      prefetch_beside<Stored>(packed.offset.mean + panel * panel_width);
      prefetch_beside<Stored>(packed.offset.metric + panel * panel_width);
#pragma GCC unroll 16
      for (int n = 0; n < 4 * Rows; ++n) {
        const Index at = panel * panel_width + n % 4 * lanes;
        x[n / 4][n % 4] =
            (x[n / 4][n % 4] - load(packed.offset.mean + at)) * load(packed.offset.metric + at);
      }
    }
    float* sum = partial;
    for (Index m = 0; m < packed.modes; ++m, mode += panel_width) {
      prefetch_after(mode);
      const Vector a = load_mode(mode), b = load_mode(mode + lanes);
      const Vector c = load_mode(mode + 2 * lanes), d = load_mode(mode + 3 * lanes);
#pragma GCC unroll 4
      for (int r = 0; r < Rows; ++r, sum += lanes) {
        store(sum, load(sum) + a * x[r][0] + b * x[r][1] + c * x[r][2] + d * x[r][3]);
      }
    }
  }
  for (Index m = 0; m < packed.modes; ++m) {
    for (int r = 0; r < Rows; ++r, partial += lanes) {
      double total = 0;
#pragma omp simd reduction(+ : total)
      for (int lane = 0; lane < lanes; ++lane) total += partial[lane];
      sums[r * packed.modes + m] += packed.scales[m] * total;
    }
  }
}

template <class Stored>
void project(const PackedModes<Stored>& packed, Index snapshots, const float* rows, Index stride,
             double* sums, float* scratch) {
  for (Index s = 0; s < snapshots;) {
    const bool several = snapshots - s >= projected_rows;
    (several ? project_rows<projected_rows, Stored>
             : project_rows<1, Stored>)(packed, rows + s * stride, stride, sums + s * packed.modes,
                                        scratch);
    s += several ? projected_rows : 1;
  }
}

template <int Rows, class Stored>
void reconstruct_rows(const PackedModes<Stored> packed, Index count, const double* coefficients,
                      float* rows, Index stride, float* scaled) {
  if constexpr (Rows > 1) {
    if (count < Rows)
      return reconstruct_rows<Rows - 1>(packed, count, coefficients, rows, stride, scaled);
  }
  for (Index m = 0; m < packed.modes; ++m) {
    for (int r = 0; r < Rows; ++r) {
      scaled[m * Rows + r] =
          static_cast<float>(coefficients[r * packed.modes + m]) * packed.scales[m];
    }
  }
  const Stored* mode = packed.values;
  for (Index panel = 0; panel < packed.panels; ++panel, rows += panel_width) {
    prefetch(packed.upcoming, panel);
    Vector sums[Rows][4] = {};
    for (Index m = 0; m < packed.modes; ++m, mode += panel_width) {
      prefetch_after(mode);
#pragma GCC unroll 4
      for (int v = 0; v < 4; ++v) {
        const Vector value = load_mode(mode + v * lanes);
#pragma GCC unroll 6
        for (int r = 0; r < Rows; ++r) sums[r][v] += scaled[m * Rows + r] * value;
      }
    }
    if (packed.offset.mean != nullptr) {
      prefetch_beside<Stored>(rows);
      prefetch_beside<Stored>(packed.offset.mean + panel * panel_width);
#pragma GCC unroll 24
      for (int n = 0; n < 4 * Rows; ++n)
        sums[n / 4][n % 4] += load(packed.offset.mean + panel * panel_width + n % 4 * lanes);
    }
#pragma GCC unroll 24
    for (int n = 0; n < 4 * Rows; ++n)
      store(rows + n / 4 * stride + n % 4 * lanes, sums[n / 4][n % 4]);
  }
}

template <class Stored>
void reconstruct(const PackedModes<Stored>& packed, Index snapshots, const double* coefficients,
                 float* rows, Index stride, float* scratch) {
  for (Index s = 0; s < snapshots; s += tile_rows) {
    reconstruct_rows<tile_rows>(packed, snapshots - s, coefficients + s * packed.modes,
                                rows + s * stride, stride, scratch);
  }
}

}  // namespace

template <InstructionSet, class Stored>
const ModeKernels<Stored>& mode_kernels_for() {
  static constexpr ModeKernels<Stored> table{
      .panel_width = panel_width, .project = project<Stored>, .reconstruct = reconstruct<Stored>};
  return table;
}

template const ModeKernels<float>& mode_kernels_for<target, float>();
template const ModeKernels<std::int16_t>& mode_kernels_for<target, std::int16_t>();

}  // namespace podleap::simd
