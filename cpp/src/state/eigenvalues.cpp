#include "state/eigenvalues.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "simd/field_kernels.hpp"

namespace podleap {
namespace {

using Matrix = Eigenvalues::Matrix;

constexpr std::array<std::pair<int, int>, 6> places{
    {{0, 0}, {0, 1}, {1, 1}, {2, 2}, {0, 2}, {1, 2}}};

/// Cyclic Jacobi: leaves the eigenvalues on the diagonal of `a`; returns eigenvectors as columns.
Matrix diagonalise(Matrix& a) {
  Matrix vectors{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
  constexpr int most_sweeps = 20;
  bool rotated = true;
  for (int sweep = 0; rotated && sweep < most_sweeps; ++sweep) {
    rotated = false;
    for (const auto& [p, q] : {std::pair{0, 1}, {0, 2}, {1, 2}}) {
      const double off = a[p][q];
      if (std::abs(off) <= 1e-17 * (std::abs(a[p][p]) + std::abs(a[q][q]))) continue;
      rotated = true;
      const double half_gap = 0.5 * (a[q][q] - a[p][p]);
      const double tangent = off / (half_gap + std::copysign(std::hypot(half_gap, off), half_gap));
      const double cosine = 1 / std::sqrt(1 + tangent * tangent), sine = tangent * cosine;
      const auto rotate = [&](std::array<double, 3>& row, int first, int second) {
        const double x = row[first], y = row[second];
        row[first] = cosine * x - sine * y;
        row[second] = sine * x + cosine * y;
      };
      const int r = 3 - p - q;
      rotate(a[r], p, q);
      a[p][r] = a[r][p];
      a[q][r] = a[r][q];
      a[p][p] -= tangent * off;
      a[q][q] += tangent * off;
      a[p][q] = a[q][p] = 0;
      for (auto& row : vectors) rotate(row, p, q);
    }
  }
  return vectors;
}

}  // namespace

Eigenvalues::Eigenvalues(const Tensors& tensors)
    : tensors_(tensors), size_(tensors.components == 3 ? 2 : 3) {
  const auto [first, stride, components, count] = tensors_;
  if (components < 6) {
    simd::field_kernels().split_planar(first, stride, count, values_[0].data(), values_[1].data());
    if (components == 4) std::copy_n(first + 3 * stride, count, values_[2].begin());
    return;
  }
  for (Index i = 0; i < count; ++i) {
    Matrix a{};
    for (Index c = 0; const auto& [row, column] : places)
      a[row][column] = a[column][row] = first[c++ * stride + i];
    vectors_[i] = diagonalise(a);
    for (int k = 0; k < 3; ++k) values_[k][i] = a[k][k];
  }
}

void Eigenvalues::put_back() const {
  const auto [first, stride, components, count] = tensors_;
  if (components < 6) {
    simd::field_kernels().rebuild_planar(first, stride, count, values_[0].data(),
                                         values_[1].data());
    if (components == 4) std::copy_n(values_[2].begin(), count, first + 3 * stride);
    return;
  }
  for (Index i = 0; i < count; ++i) {
    for (Index c = 0; const auto& [row, column] : places) {
      double sum = 0;
      for (int k = 0; k < 3; ++k)
        sum += vectors_[i][row][k] * values_[k][i] * vectors_[i][column][k];
      first[c++ * stride + i] = sum;
    }
  }
}

}  // namespace podleap
