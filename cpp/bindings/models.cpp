// The classes that need no host: a model on NumPy arrays, and a bare forecaster.

#include "array_model.hpp"
#include "support/failure.hpp"
#include "support/json.hpp"

namespace podleap::bindings {
namespace {

using namespace py::literals;
using Seed = std::optional<std::uint64_t>;
using Times = std::optional<std::vector<double>>;

/// While it lives, Ctrl-C stops a rollout.
struct Interruptible {
  Interruptible() {
    rollout_interruption() = [] {
      if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    };
  }
  ~Interruptible() { rollout_interruption() = nullptr; }
  Interruptible(const Interruptible&) = delete;
  Interruptible& operator=(const Interruptible&) = delete;
};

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
  const Interruptible interruptible;
  run(history.data(), members, future.mutable_data());
  return future;
}

void define_model(py::module_& module) {
  py::class_<ArrayModel, HostFields>(module, "ArrayModel")
      .def(py::init<const std::filesystem::path&, const std::string&, const py::object&>(),
           "path"_a, "engine"_a, "comm"_a = py::none())
      .def("set", &set_from_python<ArrayModel>, "key"_a, "value"_a)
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

/// A forecaster that is not stored yet.
void define_engine(py::module_& module) {
  py::class_<LooseRollout>(module, "RolloutEngine")
      .def(py::init([](const std::string& section, const Contiguous<float>& parameters,
                       const py::bytes& archive) {
             Forecaster forecaster(Json::parse(section));
             forecaster.parameters = values_of(parameters);
             forecaster.archive = archive;
             return std::make_unique<LooseRollout>(std::move(forecaster));
           }),
           "section"_a, "parameters"_a, "archive"_a, "Native if the manifest's section has layers.")
      .def(
          "rollout",
          [](LooseRollout& self, const Contiguous<double>& history, Index steps,
             const Times& times) {
            return roll_out(
                history, steps, times, self.forecaster.shape.window, self.forecaster.modes,
                [&](const double* in, Index members, double* out) {
                  self.rollout.run(in, members, steps, out, times.value_or(std::vector<double>()));
                });
          },
          "history"_a, "steps"_a, "times"_a);
}

}  // namespace

void define_models(py::module_& module) {
  module.def("describe_shapes", &describe_shapes, "shapes"_a,
             "Fields by name and shape, for a message.");
  define_model(module);
  define_engine(module);
}

}  // namespace podleap::bindings
