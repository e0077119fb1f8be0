#pragma once

// Python values as the C++ API takes them.

#include <mpi.h>
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>
#include <pybind11/stl/filesystem.h>

#include <cstdint>
#include <string>

#include "forecast/rollout.hpp"
#include "podleap/podleap.hpp"

namespace podleap::bindings {

namespace py = pybind11;

template <class Real>
using Contiguous = py::array_t<Real, py::array::c_style | py::array::forcecast>;

enum class Use : std::uint8_t { read, write };

/// A view of a NumPy array, never a copy. If `stacked`, the first axis counts snapshots.
FieldView view_of(const std::string& what, const py::handle& array, Use use, bool stacked = false);

Scalar scalar_of_dtype(const py::dtype& type);

/// A setting's value as text, with commas between the members of a list.
std::string setting_of(const py::object& value);

template <class Host>
void set_from_python(Host& host, const std::string& key, const py::object& value) {
  host.set(key, setting_of(value));
}

/// An mpi4py communicator, or None for a single process.
MPI_Comm communicator_of(const py::handle& comm);

/// The same for a host. Without one, each of several ranks would take its part for the whole flow.
MPI_Comm communicator_of_host(const py::handle& comm);

PolymerForm polymer_form_of(const std::string& variable, std::optional<double> extensibility,
                            double modulus, double rest);

/// Hands a vector over to NumPy.
template <class Value>
py::array_t<Value> array_of(std::vector<Value> values, const std::vector<Index>& shape) {
  auto* owned = new std::vector<Value>(std::move(values));
  const py::capsule owner(owned,
                          [](void* vector) { delete static_cast<std::vector<Value>*>(vector); });
  return py::array_t<Value>(shape, owned->data(), owner);
}

template <class Real>
std::vector<Real> values_of(const Contiguous<Real>& array) {
  return {array.data(), array.data() + array.size()};
}

/// A Rollout that owns its forecaster.
struct LooseRollout {
  explicit LooseRollout(Forecaster given) : forecaster(std::move(given)) {}
  Forecaster forecaster;
  Rollout rollout{forecaster};
};

void define_learning(py::module_& module);
void define_hosts(py::module_& module);
void define_models(py::module_& module);
void define_coupling(py::module_& module);
void define_store(py::module_& module);

}  // namespace podleap::bindings
