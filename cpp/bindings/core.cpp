// The module, and the classes that need no host: a model and a bare forecaster.

#include <nlohmann/json.hpp>

#include "forecast/native.hpp"
#include "forecast/rollout.hpp"
#include "forecast/torchscript.hpp"
#include "parallel/failure.hpp"
#include "parallel/same_mpi.hpp"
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

void bind_stacks(Model& model, const py::dict& fields, Index snapshots, Use use) {
  for (const auto& [key, array] : fields) {
    const auto name = key.cast<std::string>();
    const FieldView view = view_of("field " + in_quotes(name), array, use, true);
    if (std::cmp_not_equal(py::len(array), snapshots)) {
      refuse("field ", in_quotes(name), " has ", py::len(array), " snapshots, not ", snapshots,
             ".");
    }
    model.bind(name, view);
  }
}

void define_model(py::module_& module) {
  py::class_<Model, HostFields>(module, "Model")
      .def(py::init([](const std::filesystem::path& path, const std::string& engine) {
             return std::make_unique<Model>(path, MPI_COMM_NULL, engine_named(engine));
           }),
           "path"_a, "engine"_a)
      .def(
          "project",
          [](Model& model, const py::dict& fields, Index snapshots) {
            bind_stacks(model, fields, snapshots, Use::read);
            py::array_t<double> coefficients({snapshots, Index{model.modes()}});
            model.project(coefficients.mutable_data(), snapshots);
            return coefficients;
          },
          "fields"_a, "snapshots"_a, "`fields` must hold every field, time first.")
      .def(
          "reconstruct",
          [](Model& model, const Contiguous<double>& coefficients, const py::dict& fields) {
            const Index snapshots = coefficients.size() / model.modes();
            bind_stacks(model, fields, snapshots, Use::write);
            model.reconstruct(coefficients.data(), snapshots);
          },
          "coefficients"_a, "fields"_a, "`fields` must hold every field, time first.")
      .def(
          "rollout",
          [](Model& model, const Contiguous<double>& history, Index steps, Seed seed,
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
}  // namespace podleap::bindings

PYBIND11_MODULE(_core, module) {
  using namespace podleap;
  using namespace podleap::bindings;
  const auto& error = py::register_exception<Error>(module, "Error", PyExc_RuntimeError);
  error.doc() = "Every failure that podleap reports. Collective calls raise it on every rank.";
  module.def("instruction_set", [] { return name_of(instruction_set()); });
  module.def(
      "check_mpi", [](const py::object& comm) { communicator_of(comm); }, "comm"_a,
      "Raise if mpi4py or the launcher belongs to another MPI.");
  module.def("check_launcher", &check_launcher, "The same for the launcher, before MPI starts.");
  define_hosts(module);
  define_model(module);
  define_forecaster(module);
  define_coupling(module);
  define_store(module);
}
