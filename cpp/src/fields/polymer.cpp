#include "fields/polymer.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <tuple>
#include <utility>

#include "norms.hpp"
#include "simd/tensor_kernels.hpp"
#include "support/failure.hpp"

namespace podleap {
namespace {

constexpr std::array<const char*, 12> variable_names{"conformation",
                                                     "log",
                                                     "root",
                                                     "cholesky",
                                                     "log_cholesky",
                                                     "stress",
                                                     "peterlin_stress",
                                                     "peterlin_conformation",
                                                     "peterlin_log",
                                                     "peterlin_root",
                                                     "peterlin_cholesky",
                                                     "peterlin_log_cholesky"};

// Far beyond any flow, and low enough that nothing overflows, not even C in float32.
constexpr double largest_log = 200;
constexpr double largest_root = 1e15;

/// A form, as a variable and the tensor that it is taken of: C, or a multiple of f C.
struct Held : PolymerForm {
  explicit Held(const PolymerForm& form) : PolymerForm(form), bounded(extensibility > 0) {
    if (variable < PolymerVariable::peterlin_stress) return;
    bounded = false;
    const int plain =
        static_cast<int>(variable) - static_cast<int>(PolymerVariable::peterlin_conformation);
    variable = plain < 0 ? PolymerVariable::stress : static_cast<PolymerVariable>(plain);
    if (!is_stress()) gain = std::sqrt(modulus);
  }
  [[nodiscard]] bool is_factor() const {
    return variable == PolymerVariable::cholesky || variable == PolymerVariable::log_cholesky;
  }
  [[nodiscard]] bool is_stress() const { return variable == PolymerVariable::stress; }

  /// Whether the tensor's trace must stay below the extensibility.
  bool bounded;
  /// The root of the multiple.
  double gain = 1;
};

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

/// To eigenvalues of the square root of the tensor.
void take_roots(const Held& form, std::span<double> values) {
  if (form.variable == PolymerVariable::root) return;
  if (form.variable == PolymerVariable::log) {
    simd::tensor_kernels().root_of_exponential(values.data(), std::ssize(values), largest_log);
    return;
  }
  const double scale = form.is_stress() ? 1 / form.modulus : 1,
               shift = form.is_stress() ? form.rest : 0;
  // A solver that steps C itself lets its smallest eigenvalue dip below zero.
  for (double& value : values) value = std::sqrt(std::max(scale * value + shift, 0.0));
}

double from_root_of(const Held& form, double root) {
  if (form.variable == PolymerVariable::root) return root;
  if (form.variable == PolymerVariable::log) return 2 * std::log(root);
  return form.is_stress() ? form.modulus * (root * root - form.rest) : root * root;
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
  const bool stress = Held(form).is_stress();
  if (!positive(stress ? std::abs(form.modulus) : form.modulus) || !positive(form.rest)) {
    refuse("the polymer's modulus and rest are ", form.modulus, " and ", form.rest,
           ", but must be positive. Only the modulus of a stress may be negative.");
  }
  if (form.extensibility == 0 && form.variable < PolymerVariable::peterlin_stress) return;
  if (!positive(form.extensibility - 3)) {
    refuse("the polymer's extensibility L^2 is ", form.extensibility, ", but must exceed 3.");
  }
}

void check_components(Index count) {
  if (count != 3 && count != 4 && count != 6)
    refuse("the polymer has 3, 4 or 6 components, not ", count, ".");
}

bool to_root(const PolymerForm& given, const Tensors& tensors) {
  const Held form(given);
  if (form.variable == PolymerVariable::root && !form.bounded && form.gain == 1) return true;
  if (form.is_factor()) multiply_factor(form.variable == PolymerVariable::log_cholesky, tensors);
  // Rounding or a solver's overshoot may put tr C just past the bound; a wrong bound, far past.
  constexpr double least_slack = 1e-7, overshoot = 1e-3;
  bool within_bound = true;
  const auto unbind = [&](std::span<double> eigenvalues) {
    const double slack = 1 - squared_norm(eigenvalues) / form.extensibility;
    within_bound = within_bound && slack > -overshoot;
    for (double& value : eigenvalues) value /= std::sqrt(std::max(slack, least_slack));
  };
  change_eigenvalues(tensors, [&](Eigenvalues& eigenvalues) {
    eigenvalues.change_all([&](std::span<double> values) { take_roots(form, values); });
    if (form.bounded) eigenvalues.change_each(unbind);
    if (form.gain == 1) return;
    eigenvalues.change_all([&](std::span<double> values) {
      for (double& value : values) value /= form.gain;
    });
  });
  return within_bound;
}

void from_root(const PolymerForm& given, Scalar stored, double floor, const Tensors& tensors) {
  const Held form(given);
  // Rounding keeps a matrix definite only if its eigenvalues lie within a certain ratio.
  const bool single = stored == Scalar::float32;
  const bool squared = form.variable == PolymerVariable::conformation || form.is_stress();
  const double ratio = !single ? 1e-6 : squared ? 1e-3 : 1e-5;
  // Likewise it keeps tr C below L^2 only up to a certain Peterlin factor.
  const double largest_trace = form.extensibility * (single ? 1e4 : 1e10);
  floor = std::max(floor, ratio * std::sqrt(form.rest));

  const auto make_valid = [&](std::span<double> eigenvalues) {
    // Truncation leaves negative eigenvalues, which squaring would turn into stretch.
    const double highest = form.extensibility > 0 ? std::sqrt(largest_trace) : largest_root;
    const double lowest = std::max(floor, ratio * std::min(std::ranges::max(eigenvalues), highest));
    for (double& value : eigenvalues) value = std::max(std::min(value, highest), lowest);
    const double shrink = form.bounded
                              ? 1 / std::sqrt(1 + squared_norm(eigenvalues) / form.extensibility)
                              : form.gain;
    for (double& value : eigenvalues) {
      // A stress is stored relative to the state of rest, which hides anything far smaller.
      value = from_root_of(
          form, std::max(shrink * value, form.is_stress() ? ratio * std::sqrt(form.rest) : 0));
    }
  };
  change_eigenvalues(tensors,
                     [&](Eigenvalues& eigenvalues) { eigenvalues.change_each(make_valid); });
  if (form.is_factor()) factorise(form.variable == PolymerVariable::log_cholesky, tensors);
}

}  // namespace podleap
