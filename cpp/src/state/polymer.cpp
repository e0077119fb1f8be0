#include "state/polymer.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <span>
#include <tuple>
#include <utility>

#include "parallel/failure.hpp"

namespace podleap {
namespace {

using Matrix = std::array<std::array<double, 3>, 3>;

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

constexpr std::array<const char*, 7> variable_names{
    "conformation", "log", "root", "cholesky", "log_cholesky", "stress", "peterlin_stress"};

// Far beyond any flow, and low enough that nothing overflows, not even C in float32.
constexpr double largest_log = 200;
constexpr double largest_root = 1e15;

bool is_factor(PolymerVariable variable) {
  return variable == PolymerVariable::cholesky || variable == PolymerVariable::log_cholesky;
}

bool is_stress(PolymerVariable variable) {
  return variable == PolymerVariable::stress || variable == PolymerVariable::peterlin_stress;
}

/// Calls `change(xx, xy, yy, zz, xz, yz)`; absent components are those of the identity.
template <class Change>
void change_components(const Tensors& tensors, const Change& change) {
  for (Index i = 0; i < tensors.count; ++i) {
    std::array<double, 6> t{0, 0, 0, 1, 0, 0};
    for (int c = 0; c < tensors.components; ++c) t[c] = tensors.values[c * tensors.stride + i];
    std::apply(change, t);
    for (int c = 0; c < tensors.components; ++c) tensors.values[c * tensors.stride + i] = t[c];
  }
}

void multiply_factor(bool logarithmic, const Tensors& tensors) {
  change_components(tensors,
                    [&](double& xx, double& xy, double& yy, double& zz, double& xz, double& yz) {
                      for (double* diagonal : {&xx, &yy, &zz}) {
                        if (logarithmic)
                          *diagonal = std::exp(std::min(*diagonal, 0.5 * largest_log));
                      }
                      zz = xz * xz + yz * yz + zz * zz;
                      yz = xy * xz + yy * yz;
                      xz *= xx;
                      yy = xy * xy + yy * yy;
                      xy *= xx;
                      xx *= xx;
                    });
}

void factorise(bool logarithmic, const Tensors& tensors) {
  change_components(tensors,
                    [&](double& xx, double& xy, double& yy, double& zz, double& xz, double& yz) {
                      xx = std::sqrt(xx);
                      xy /= xx;
                      xz /= xx;
                      yy = std::sqrt(yy - xy * xy);
                      yz = (yz - xy * xz) / yy;
                      zz = std::sqrt(zz - xz * xz - yz * yz);
                      for (double* diagonal : {&xx, &yy, &zz}) {
                        if (logarithmic) *diagonal = std::log(*diagonal);
                      }
                    });
}

/// An eigenvalue of the square root of C, or of the Peterlin factor times C for that stress.
double root_of(const PolymerForm& form, double value) {
  if (form.variable == PolymerVariable::root) return value;
  if (form.variable == PolymerVariable::log) return std::exp(0.5 * std::min(value, largest_log));
  if (is_stress(form.variable)) value = value / form.modulus + form.rest;
  // A solver that steps C itself lets its smallest eigenvalue dip below zero.
  return std::sqrt(std::max(value, 0.0));
}

double from_root_of(const PolymerForm& form, double root) {
  if (form.variable == PolymerVariable::root) return root;
  if (form.variable == PolymerVariable::log) return 2 * std::log(root);
  return is_stress(form.variable) ? form.modulus * (root * root - form.rest) : root * root;
}

double sum_of_squares(std::span<const double> values) {
  return std::inner_product(values.begin(), values.end(), values.begin(), 0.0);
}

}  // namespace

const char* name_of(PolymerVariable variable) {
  return variable_names.at(static_cast<std::size_t>(variable));
}

PolymerVariable polymer_variable_named(const std::string& name) {
  const auto* found = std::ranges::find(variable_names, name);
  if (found == variable_names.end()) {
    refuse("the polymer variable is ", in_quotes(name), ", but must be one of ",
           joined(variable_names, ", "), ".");
  }
  return static_cast<PolymerVariable>(found - variable_names.begin());
}

void check_form(const PolymerForm& form) {
  const auto positive = [](double value) { return std::isfinite(value) && value > 0; };
  if (!positive(form.modulus) || !positive(form.rest)) {
    refuse("the polymer's modulus and rest are ", form.modulus, " and ", form.rest,
           ", but must be positive.");
  }
  if (form.extensibility == 0 && form.variable != PolymerVariable::peterlin_stress) return;
  if (!positive(form.extensibility - 3)) {
    refuse("the polymer's extensibility L^2 is ", form.extensibility, ", but must exceed 3.");
  }
}

bool to_root(const PolymerForm& form, const Tensors& tensors) {
  const bool bounded = form.extensibility > 0 && form.variable != PolymerVariable::peterlin_stress;
  if (form.variable == PolymerVariable::root && !bounded) return true;
  if (is_factor(form.variable))
    multiply_factor(form.variable == PolymerVariable::log_cholesky, tensors);
  // Rounding or a solver's overshoot may put tr C just past the bound; a wrong bound, far past.
  constexpr double least_slack = 1e-7, overshoot = 1e-3;
  bool within_bound = true;
  change_eigenvalues(tensors, [&](std::span<double> eigenvalues) {
    for (double& value : eigenvalues) value = root_of(form, value);
    if (!bounded) return;
    const double slack = 1 - sum_of_squares(eigenvalues) / form.extensibility;
    within_bound = within_bound && slack > -overshoot;
    for (double& value : eigenvalues) value /= std::sqrt(std::max(slack, least_slack));
  });
  return within_bound;
}

void from_root(const PolymerForm& form, Scalar stored, double floor, const Tensors& tensors) {
  // Rounding keeps a matrix definite only if its eigenvalues lie within a certain ratio.
  const bool single = stored == Scalar::float32;
  const bool squared = form.variable == PolymerVariable::conformation || is_stress(form.variable);
  const double ratio = !single ? 1e-6 : squared ? 1e-3 : 1e-5;
  // Likewise it keeps tr C below L^2 only up to a certain Peterlin factor.
  const double largest_trace = form.extensibility * (single ? 1e4 : 1e10);
  floor = std::max(floor, ratio * std::sqrt(form.rest));

  change_eigenvalues(tensors, [&](std::span<double> eigenvalues) {
    // Truncation leaves negative eigenvalues, which squaring would turn into stretch.
    const double highest = form.extensibility > 0 ? std::sqrt(largest_trace) : largest_root;
    const double lowest = std::max(floor, ratio * std::min(std::ranges::max(eigenvalues), highest));
    for (double& value : eigenvalues) value = std::max(std::min(value, highest), lowest);
    const bool bounded =
        form.extensibility > 0 && form.variable != PolymerVariable::peterlin_stress;
    const double shrink =
        bounded ? 1 / std::sqrt(1 + sum_of_squares(eigenvalues) / form.extensibility) : 1;
    for (double& value : eigenvalues) {
      // A stress is stored relative to the state of rest, which hides anything far smaller.
      value = from_root_of(
          form,
          std::max(shrink * value, is_stress(form.variable) ? ratio * std::sqrt(form.rest) : 0));
    }
  });
  if (is_factor(form.variable)) factorise(form.variable == PolymerVariable::log_cholesky, tensors);
}

}  // namespace podleap
