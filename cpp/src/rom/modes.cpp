#include "rom/modes.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "support/blas.hpp"

namespace podleap {
namespace {

/// out (rows, columns) = kept out + left (rows, inner) times right, or its transpose
void multiply(Index rows, int columns, int inner, const double* left, Index left_stride,
              const double* right, bool transpose, double kept, double* out, Index out_stride) {
  const int stored_rows = transpose ? columns : inner, stored_columns = transpose ? inner : columns;
  if (rows == 1) {
    blas().dgemv(CblasRowMajor, transpose ? CblasNoTrans : CblasTrans, stored_rows, stored_columns,
                 1, right, stored_columns, left, 1, kept, out, 1);
    return;
  }
  blas().dgemm(CblasRowMajor, CblasNoTrans, transpose ? CblasTrans : CblasNoTrans,
               static_cast<int>(rows), columns, inner, 1, left, static_cast<int>(left_stride),
               right, stored_columns, kept, out, static_cast<int>(out_stride));
}

/// Positive floats order as their bits do, and a maximum of integers vectorises.
float largest_magnitude(std::span<const double> values) {
  std::int32_t largest = 0;
  for (const double value : values) {
    largest = std::max(largest, std::bit_cast<std::int32_t>(std::abs(static_cast<float>(value))));
  }
  return std::bit_cast<float>(largest);
}

}  // namespace

BlasModes::BlasModes(Index modes, std::span<const Index> piece_sizes)
    : modes_(static_cast<int>(modes)) {
  blas();  // If it cannot be loaded, fail now.
  for (const Index size : piece_sizes) starts_.push_back(starts_.back() + size);
  values_.resize(starts_.back() * modes);
}

void BlasModes::store(Index piece, Index mode, const double* values) {
  std::copy_n(values, size_of(piece), &values_[starts_[piece] * modes_ + mode * size_of(piece)]);
}

void BlasModes::project(Index piece, Index snapshots, double* rows, Index stride, double* sums,
                        Workspace& /*work*/) const {
  multiply(snapshots, modes_, size_of(piece), rows, stride, &values_[starts_[piece] * modes_], true,
           1, sums, modes_);
}

void BlasModes::reconstruct(Index piece, Index snapshots, const double* coefficients, double* rows,
                            Index stride, Workspace& /*work*/) const {
  multiply(snapshots, size_of(piece), modes_, coefficients, modes_,
           &values_[starts_[piece] * modes_], false, 0, rows, stride);
}

template <class Stored>
PanelModes<Stored>::PanelModes(Index modes, std::span<const Index> piece_sizes)
    : modes_(modes),
      sizes_(piece_sizes.begin(), piece_sizes.end()),
      scales_(sizes_.size() * modes, 1) {
  const Index width = kernels_.panel_width;
  for (const Index size : sizes_)
    first_panels_.push_back(first_panels_.back() + (size + width - 1) / width);
  values_.resize(first_panels_.back() * modes * width);
}

template <class Stored>
void PanelModes<Stored>::store(Index piece, Index mode, const double* values) {
  const Index width = kernels_.panel_width, size = sizes_[piece];
  float& scale = scales_[piece * modes_ + mode];
  constexpr bool rounded = std::is_integral_v<Stored>;
  if constexpr (rounded) {
    scale =
        std::max(largest_magnitude({values, values + size}) / std::numeric_limits<Stored>::max(),
                 std::numeric_limits<float>::min());
  }
  const double inverse = 1.0 / scale;
  Stored* out = &values_[(first_panels_[piece] * modes_ + mode) * width];
  for (Index first = 0; first < size; first += width, out += modes_ * width) {
    std::transform(values + first, values + std::min(first + width, size), out, [&](double value) {
      return static_cast<Stored>(rounded ? value * inverse + std::copysign(0.5, value) : value);
    });
  }
}

template <class Stored>
simd::PackedModes<Stored> PanelModes<Stored>::packed(Index piece, const Workspace& work,
                                                     const simd::Offset& offset) const {
  return {.values = &values_[first_panels_[piece] * modes_ * kernels_.panel_width],
          .scales = &scales_[piece * modes_],
          .modes = modes_,
          .panels = first_panels_[piece + 1] - first_panels_[piece],
          .upcoming = work.upcoming,
          .offset = offset};
}

template <class Stored>
void PanelModes<Stored>::project(Index piece, Index snapshots, float* rows, Index stride,
                                 double* sums, Workspace& work, const simd::Offset& offset) const {
  const auto modes = packed(piece, work, offset);
  for (Index s = 0; s < snapshots; ++s) {
    std::fill(rows + s * stride + sizes_[piece],
              rows + s * stride + modes.panels * kernels_.panel_width, 0.F);
  }
  grow(work.scratch, modes_ * kernels_.scratch_per_mode);
  kernels_.project(modes, snapshots, rows, stride, sums, work.scratch.data());
}

template <class Stored>
void PanelModes<Stored>::reconstruct(Index piece, Index snapshots, const double* coefficients,
                                     float* rows, Index stride, Workspace& work,
                                     const simd::Offset& offset) const {
  grow(work.scratch, modes_ * kernels_.scratch_per_mode);
  kernels_.reconstruct(packed(piece, work, offset), snapshots, coefficients, rows, stride,
                       work.scratch.data());
}

template class PanelModes<float>;
template class PanelModes<std::int16_t>;

}  // namespace podleap
