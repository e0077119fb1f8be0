#pragma once

// The polymer map on NumPy arrays, whose components lie along the first axis.

#include <optional>
#include <string>

#include "fields/definite.hpp"
#include "fields/polymer.hpp"
#include "support/failure.hpp"
#include "views.hpp"

namespace podleap::bindings {

inline Tensors tensors_in(py::array_t<double>& components) {
  const Index count = components.shape(0);
  check_components(count);
  const Index points = components.size() / count;
  return {.values = components.mutable_data(),
          .stride = points,
          .components = static_cast<int>(count),
          .count = points};
}

inline py::array_t<double> root_of(const Contiguous<double>& components,
                                   const std::string& variable, std::optional<double> extensibility,
                                   double modulus, double rest) {
  const PolymerForm form = polymer_form_of(variable, extensibility, modulus, rest);
  check_form(form);
  py::array_t<double> root(components.request());
  if (!to_root(form, tensors_in(root)))
    refuse("tr C exceeds the extensibility L^2 = ", form.extensibility, ".");
  return root;
}

inline py::array_t<double> conformation_of(const Contiguous<double>& root, double extensibility,
                                           double floor) {
  py::array_t<double> conformation(root.request());
  from_root(polymer_form_of("conformation", extensibility, 1, 1), Scalar::float64, floor,
            tensors_in(conformation));
  return conformation;
}

inline double floor_of(const Contiguous<double>& roots, const py::object& comm) {
  py::array_t<double> copy(roots.request());
  SmallestEigenvalues eigenvalues;
  eigenvalues.add(tensors_in(copy));
  return eigenvalues.checked_floor(Communicator(communicator_of(comm)));
}

}  // namespace podleap::bindings
