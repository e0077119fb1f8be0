// The classes that need no host: a model on NumPy arrays, and a bare forecaster.

#include <nlohmann/json.hpp>

#include "forecast/native.hpp"
#include "forecast/rollout.hpp"
#include "forecast/torchscript.hpp"
#include "parallel/failure.hpp"
#include "state/state_map.hpp"
#include "views.hpp"

namespace podleap::bindings {
namespace {

using namespace py::literals;
using Seed = std::optional<std::uint64_t>;
using Times = std::optional<std::vector<double>>;

/// Takes (window, modes) or (members, window, modes), and answers alike.
template <class Run>
py::array_t<double> roll_out(const Contiguous<double>& history, Index steps, const Times& times,
                             Index window, Index modes, const Run& run) {
  std::vector<Index> shape(history.shape(), history.shape() + history.ndim());
  const auto axes = shape.size();
  if ((axes != 2 && axes != 3) || shape[axes - 2] != window || shape[axes - 1] != modes) {
    refuse("the history has the shape (", joined(shape, ", "), "), but must be (window, modes) = (",
           window, ", ", modes, "), or a stack of those.");
  }
  if (steps < 0) refuse("cannot roll out ", steps, " steps.");
  shape[axes - 2] = steps;
  py::array_t<double> future(shape);
  const Index members = axes == 3 ? shape[0] : 1;
  if (times && std::ssize(*times) != members)
    refuse("there are ", members, " histories but ", times->size(), " times.");
  run(history.data(), members, future.mutable_data());
  return future;
}

std::string describe(const std::string& name, const std::vector<Index>& shape) {
  return text(in_quotes(name), " (", joined(shape, " x "), ")");
}

/// Takes and gives whole fields by name, singly or stacked.
class ArrayModel : public Model {
 public:
  ArrayModel(const std::filesystem::path& path, const std::string& engine)
      : Model(path, MPI_COMM_NULL, engine_named(engine)) {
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
    if (type.kind() != 'f' || (type.itemsize() != 4 && type.itemsize() != 8) ||
        type.byteorder() == '>') {
      refuse("dtype must be float32 or float64.");
    }
    py::dict result;
    for (auto key = keys_.begin(); const FieldLayout& field : fields()) {
      shape.resize(coefficients.ndim() - 1);
      shape.insert(shape.end(), field.shape.begin(), field.shape.end());
      py::array array(type, shape);
      FieldView view = type.itemsize() == 4
                           ? FieldView(static_cast<float*>(array.mutable_data()), field.shape)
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
      refuse("the coefficients must be ", modes(), " for each snapshot of the output.");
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
        "float64", "casting"_a = "same_kind");
  }

  [[noreturn]] void refuse_fields(const py::dict& given) const {
    std::vector<std::string> needed, found;
    for (const FieldLayout& field : fields()) needed.push_back(describe(field.name, field.shape));
    for (const auto& [name, values] : given) {
      const auto shape = py::module_::import("numpy").attr("shape")(values);
      found.push_back(describe(py::str(name), shape.cast<std::vector<Index>>()));
    }
    refuse("the model needs the fields ", joined(needed, ", "), ", singly or stacked, but got ",
           found.empty() ? "none" : joined(found, ", "), ".");
  }

  std::vector<py::str> keys_;
};

void define_model(py::module_& module) {
  py::class_<ArrayModel, HostFields>(module, "Model")
      .def(py::init<const std::filesystem::path&, const std::string&>(), "path"_a, "engine"_a)
      .def(
          "set",
          [](ArrayModel& model, const std::string& key, const py::object& value) {
            model.set(key, std::string(py::str(value)));
          },
          "key"_a, "value"_a)
      .def("project", &ArrayModel::project_arrays, "fields"_a)
      .def("reconstruct_into", &ArrayModel::reconstruct_into, "coefficients"_a, "fields"_a)
      .def("reconstruct", &ArrayModel::reconstruct_arrays, "coefficients"_a, "dtype"_a)
      .def(
          "rollout",
          [](ArrayModel& model, const Contiguous<double>& history, Index steps, Seed seed,
             const Times& times) {
            return roll_out(history, steps, times, model.window(), model.modes(),
                            [&](const double* in, Index members, double* out) {
                              model.rollout(in, members, steps, out, seed,
                                            times ? times->data() : nullptr);
                            });
          },
          "history"_a, "steps"_a, "seed"_a, "times"_a);
}

void define_forecaster(py::module_& module) {
  const auto floats = [](const Contiguous<float>& array) {
    return std::vector<float>(array.data(), array.data() + array.size());
  };
  py::class_<Rollout>(module, "Forecaster")
      .def(py::init([=](const std::string& description, const Contiguous<float>& parameters,
                        const py::bytes& archive, const Contiguous<float>& residuals,
                        const Contiguous<float>& climate_map) {
             const auto section = nlohmann::json::parse(description);
             const ForecasterSection checked(section);
             return Rollout(checked.built_in
                                ? make_native_forecaster(section.at("layers"), floats(parameters),
                                                         checked.shape)
                                : make_torchscript_forecaster(archive, checked.shape),
                            checked, floats(residuals), floats(climate_map));
           }),
           "description"_a, "parameters"_a, "archive"_a, "residuals"_a, "climate_map"_a,
           "Native if the description, a manifest's forecaster section as JSON, has layers.")
      .def(
          "rollout",
          [](Rollout& rollout, const Contiguous<double>& history, Index steps, Seed seed,
             const Times& times) {
            return roll_out(
                history, steps, times, rollout.section().shape.window, rollout.section().modes,
                [&](const double* in, Index members, double* out) {
                  rollout.run(in, members, steps, out,
                              seed ? std::optional(NoiseKey{.seed = *seed}) : std::nullopt,
                              times.value_or(std::vector<double>()));
                });
          },
          "history"_a, "steps"_a, "seed"_a, "times"_a);
}

}  // namespace

void define_models(py::module_& module) {
  define_model(module);
  define_forecaster(module);
}

}  // namespace podleap::bindings
