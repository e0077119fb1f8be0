#include "state/polymer.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <utility>

namespace podleap {
namespace {

using Matrix = std::array<std::array<double, 3>, 3>;

constexpr std::array<std::pair<int, int>, 6> places{{{0, 0}, {0, 1}, {1, 1}, {2, 2}, {0, 2}, {1, 2}}};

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

template <class Change>
void change_full(double* tensor, Index stride, const Change& change) {
  Matrix a{};
  for (Index c = 0; const auto& [row, column] : places) {
    a[row][column] = a[column][row] = tensor[c++ * stride];
  }
  const Matrix vectors = diagonalise(a);
  std::array eigenvalues{a[0][0], a[1][1], a[2][2]};
  change(eigenvalues);
  for (Index c = 0; const auto& [row, column] : places) {
    double sum = 0;
    for (int k = 0; k < 3; ++k) sum += vectors[row][k] * eigenvalues[k] * vectors[column][k];
    tensor[c++ * stride] = sum;
  }
}

/// A 2 x 2 block, m I + D, has the eigenvalues m +- |D|. Any zz is an eigenvalue itself.
template <class Change>
void change_planar(double* tensor, Index stride, bool has_zz, const Change& change) {
  double &xx = tensor[0], &xy = tensor[stride], &yy = tensor[2 * stride];
  const double mean = 0.5 * (xx + yy), half_gap = 0.5 * (xx - yy);
  const double radius = std::sqrt(half_gap * half_gap + xy * xy);
  std::array eigenvalues{mean + radius, mean - radius, has_zz ? tensor[3 * stride] : 0};
  change(std::span(eigenvalues).first(has_zz ? 3 : 2));
  const double new_mean = 0.5 * (eigenvalues[0] + eigenvalues[1]);
  const double slope = radius > 0 ? 0.5 * (eigenvalues[0] - eigenvalues[1]) / radius : 0;
  xx = new_mean + slope * half_gap;
  xy *= slope;
  yy = new_mean - slope * half_gap;
  if (has_zz) tensor[3 * stride] = eigenvalues[2];
}

template <class Change>
void change_eigenvalues(const Tensors& tensors, const Change& change) {
  for (Index i = 0; i < tensors.count; ++i) {
    if (tensors.components == 6) {
      change_full(tensors.values + i, tensors.stride, change);
    } else {
      change_planar(tensors.values + i, tensors.stride, tensors.components == 4, change);
    }
  }
}

}  // namespace

void to_root(PolymerVariable variable, const Tensors& tensors) {
  if (variable == PolymerVariable::root) return;
  // Far beyond any flow, and low enough that no overflow trap fires before the caller's check.
  constexpr double largest_log = 1000;
  change_eigenvalues(tensors, [&](std::span<double> eigenvalues) {
    for (double& value : eigenvalues) {
      // A solver that steps C itself lets its smallest eigenvalue dip below zero.
      value = variable == PolymerVariable::log ? std::exp(0.5 * std::min(value, largest_log))
                                               : std::sqrt(std::max(value, 0.0));
    }
  });
}

void from_root(PolymerVariable variable, Scalar stored, double floor, const Tensors& tensors) {
  // Rounding keeps a matrix definite only if its eigenvalues lie within this ratio.
  const double ratio = stored == Scalar::float32 ? 1e-6 : 1e-14;
  const double root_ratio = variable == PolymerVariable::conformation ? std::sqrt(ratio) : ratio;
  change_eigenvalues(tensors, [&](std::span<double> eigenvalues) {
    // Truncation leaves negative eigenvalues, which squaring would turn into stretch.
    const double lowest = std::max(floor, root_ratio * std::ranges::max(eigenvalues));
    for (double& value : eigenvalues) {
      value = std::max(value, lowest);
      if (variable == PolymerVariable::conformation) value *= value;
      if (variable == PolymerVariable::log) value = 2 * std::log(value);
    }
  });
}

}  // namespace podleap
