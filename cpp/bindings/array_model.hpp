#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "fields/state_map.hpp"
#include "support/failure.hpp"
#include "views.hpp"

namespace podleap::bindings {

inline std::string describe_shapes(const py::dict& shapes) {
  std::vector<std::string> parts;
  for (const auto& [name, shape] : shapes)
    parts.push_back(
        text(in_quotes(py::str(name)), " (", joined(shape.cast<std::vector<Index>>(), " x "), ")"));
  return parts.empty() ? "none" : joined(parts, ", ");
}

/// Takes and gives whole fields by name, singly or stacked. On several ranks it only rolls out.
class ArrayModel : public Model {
 public:
  ArrayModel(const std::filesystem::path& path, const std::string& engine, const py::object& comm)
      : Model(path, communicator_of(comm), engine_named(engine)) {
    for (const FieldLayout& field : fields()) keys_.emplace_back(field.name);
  }

  py::array_t<double> project_arrays(const py::dict& given) {
    std::vector<py::array> arrays;  // Some may be converted copies.
    const Index snapshots = bind_arrays(given, Use::read, arrays);
    auto coefficients = snapshots < 0 ? py::array_t<double>(modes())
                                      : py::array_t<double>({snapshots, Index{modes()}});
    project(coefficients.mutable_data(), std::abs(snapshots));
    return coefficients;
  }

  py::dict reconstruct_arrays(const Contiguous<double>& coefficients, const py::object& dtype) {
    std::vector<Index> shape(coefficients.shape(), coefficients.shape() + coefficients.ndim());
    if (shape.empty() || shape.back() != modes()) {
      refuse("the coefficients have the shape (", joined(shape, ", "),
             "), but the last axis must hold ", modes(), " modes.");
    }
    const py::dtype type = py::dtype::from_args(dtype);
    const bool single = scalar_of_dtype(type) == Scalar::float32;
    py::dict result;
    for (auto key = keys_.begin(); const FieldLayout& field : fields()) {
      shape.resize(coefficients.ndim() - 1);
      shape.insert(shape.end(), field.shape.begin(), field.shape.end());
      py::array array(type, shape);
      FieldView view = single ? FieldView(static_cast<float*>(array.mutable_data()), field.shape)
                              : FieldView(static_cast<double*>(array.mutable_data()), field.shape);
      view.snapshot_stride = product(field.shape);
      bind(field.name, view);
      result[*key++] = array;
    }
    reconstruct(coefficients.data(), coefficients.size() / modes());
    return result;
  }

  /// Without arrays, into the fields that are bound.
  void reconstruct_into(const Contiguous<double>& coefficients,
                        const std::optional<py::dict>& given) {
    std::vector<py::array> arrays;
    const Index snapshots = given ? bind_arrays(*given, Use::write, arrays) : -1;
    if (coefficients.ndim() != (snapshots < 0 ? 1 : 2) ||
        coefficients.shape(coefficients.ndim() - 1) != modes() ||
        coefficients.size() != std::abs(snapshots) * modes()) {
      refuse("the coefficients must be ", modes(), " for each snapshot of the output, which is ",
             snapshots < 0 ? "a single one" : text("a stack of ", snapshots), ".");
    }
    reconstruct(coefficients.data(), std::abs(snapshots));
  }

 private:
  /// Returns the length of the stacks, or -1 for single fields.
  Index bind_arrays(const py::dict& given, Use use, std::vector<py::array>& arrays) {
    if (given.size() != keys_.size()) refuse_fields(given);
    arrays.reserve(keys_.size());
    Index snapshots = -1;
    for (const FieldLayout& field : fields()) {
      const py::handle found = PyDict_GetItem(given.ptr(), keys_[arrays.size()].ptr());
      if (!found) refuse_fields(given);
      const py::array& array = arrays.emplace_back(floats_of(found));
      const Index extra = array.ndim() - std::ssize(field.shape);
      const Index count = extra == 1 ? array.shape(0) : -1;
      if (arrays.size() == 1) snapshots = count;
      if (extra < 0 || extra > 1 || count != snapshots ||
          !std::equal(field.shape.begin(), field.shape.end(), array.shape() + extra)) {
        refuse_fields(given);
      }
      bind(field.name, view_of(field.name, use == Use::read ? array : found, use, extra == 1));
    }
    return snapshots;
  }

  [[nodiscard]] const std::vector<FieldLayout>& fields() const {
    return state_map().layout().fields;
  }

  static py::array floats_of(const py::handle& given) {
    if (py::isinstance<py::array_t<float>>(given) || py::isinstance<py::array_t<double>>(given)) {
      return py::reinterpret_borrow<py::array>(given);
    }
    return py::module_::import("numpy").attr("asarray")(given).attr("astype")(
        "float64", py::arg("casting") = "same_kind");
  }

  [[noreturn]] void refuse_fields(const py::dict& given) const {
    py::dict needed, found;
    for (const FieldLayout& field : fields()) needed[py::str(field.name)] = field.shape;
    for (const auto& [name, values] : given)
      found[name] = py::module_::import("numpy").attr("shape")(values);
    refuse("the model needs the fields ", describe_shapes(needed), ", singly or stacked, but got ",
           describe_shapes(found), ".");
  }

  std::vector<py::str> keys_;
};

}  // namespace podleap::bindings
