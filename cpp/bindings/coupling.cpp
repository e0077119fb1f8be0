// Coupler, Recorder and Checkpoint.

#include <limits>

#include "coupling/calibration.hpp"
#include "coupling/settings.hpp"
#include "parallel/failure.hpp"
#include "parallel/json.hpp"
#include "views.hpp"

namespace podleap::bindings {
namespace {

using namespace py::literals;
namespace fs = std::filesystem;

template <class Host>
py::class_<Host, HostFields> define_sampler(py::module_& module, const char* name,
                                            const char* documentation) {
  return py::class_<Host, HostFields>(module, name, documentation)
      .def("check", &Host::check, "Collective. Raise now what the first sample would raise.")
      .def("limit_step", &Host::limit_step, "time"_a, "dt"_a,
           "The largest step up to dt that reaches the next sampling time in equal steps.")
      .def("due", &Host::due, "time"_a, "Whether this is a sampling time.");
}

/// An event that knows the width of its coefficients.
struct ShapedEvent : Event {
  Index modes;
};

void define_coupler(py::module_& module) {
  py::class_<ShapedEvent>(module, "Event", "What one call of Coupler.advance did.")
      .def_property_readonly("kind", [](const ShapedEvent& event) { return name_of(event.kind); })
      .def_readonly("start", &Event::start)
      .def_readonly("time", &Event::time)
      .def_readonly("overwritten", &Event::overwritten)
      .def_readonly("on_probation", &Event::on_probation)
      .def_readonly("trusted", &Event::trusted)
      .def_readonly("replay", &Event::replay)
      .def_readonly("defect", &Event::defect)
      .def_readonly("residual", &Event::residual)
      .def_readonly("anomaly", &Event::anomaly)
      .def_readonly("reason", &Event::reason)
      .def_property_readonly("coefficients", [](const ShapedEvent& event) {
        return array_of(event.coefficients,
                        {std::ssize(event.coefficients) / event.modes, event.modes});
      });

  define_sampler<Coupler>(module, "Coupler", "Lets a running solver leap.")
      .def(py::init([](const fs::path& model, const py::object& comm, const std::string& engine) {
             return std::make_unique<Coupler>(model, communicator_of_host(comm),
                                              engine_named(engine));
           }),
           "model"_a, "comm"_a = py::none(), "engine"_a = "auto", py::keep_alive<1, 2>())
      .def("set", &set_from_python<Coupler>, "key"_a, "value"_a,
           "Change one setting, alike on every rank.")
      .def("load_settings", &Coupler::load_settings, "file"_a, "Set each member of a JSON object.")
      .def(
          "advance",
          [](Coupler& coupler, double time, double until) {
            return ShapedEvent{coupler.advance(time, until), coupler.modes()};
          },
          "time"_a, "until"_a = std::numeric_limits<double>::infinity(),
          "Collective. Read the fields, and perhaps overwrite them by a leap or a rollback.")
      .def("reject", &Coupler::reject, "On any one rank: make the next advance roll the leap back.")
      .def(
          "fields_at",
          [](Coupler& coupler, double time, const std::map<std::string, py::object>& out) {
            std::map<std::string, FieldView> views;
            for (const auto& [name, array] : out)
              views.emplace(name, view_of("output " + in_quotes(name), array, Use::write));
            coupler.fields_at(time, views);
          },
          "time"_a, "out"_a,
          "Write the forecast for a time inside the last leap into the given arrays.")
      .def_property_readonly("on_probation", &Coupler::on_probation)
      .def_property_readonly("modes", &Coupler::modes)
      .def_property_readonly("interval", &Coupler::interval);
}

std::unique_ptr<Recorder> make_recorder(const fs::path& path, const py::object& comm,
                                        double interval, std::optional<double> start,
                                        const py::object& dtype, bool overwrite, bool resume) {
  return std::make_unique<Recorder>(
      path, communicator_of_host(comm),
      RecorderOptions{.interval = interval,
                      .start = start,
                      .scalar = scalar_of_dtype(py::dtype::from_args(dtype)),
                      .overwrite = overwrite,
                      .resume = resume});
}

/// Takes settings as a Coupler does, before there is a model to open one with.
struct SettingsCheck {
  void set(const std::string& key, const Json& value) { settings.set(key, value, resources); }
  void load_settings(const fs::path& file) {
    for (const auto& [key, value] : read_settings(file)) set(key, value);
  }

  Settings settings;
  Resources resources;
};

}  // namespace

void define_coupling(py::module_& module) {
  module.attr("LONGEST_LEAP") = longest_calibrated_leap;
  py::class_<SettingsCheck>(module, "SettingsCheck")
      .def(py::init())
      .def("set", &set_from_python<SettingsCheck>, "key"_a, "value"_a)
      .def("load_settings", &SettingsCheck::load_settings, "file"_a);

  define_coupler(module);

  define_sampler<Recorder>(module, "Recorder", "Writes a host's fields into a recording.")
      .def(py::init(&make_recorder), "path"_a, "comm"_a = py::none(), py::kw_only(), "interval"_a,
           "start"_a = py::none(), "dtype"_a = "float32", "overwrite"_a = false, "resume"_a = false)
      .def("set_coordinates", &Recorder::set_coordinates, "field"_a, "axes"_a,
           "Keep a field's global coordinates along each axis, for plots.")
      .def("record", &Recorder::record, "time"_a, "Write a snapshot if one is due, and say so.")
      .def_property_readonly("snapshots", &Recorder::snapshots);

  py::class_<Checkpoint, HostFields>(module, "Checkpoint",
                                     "Keeps a host's fields and a Coupler for a restart.")
      .def(py::init([](const fs::path& path, const py::object& comm) {
             return std::make_unique<Checkpoint>(path, communicator_of_host(comm));
           }),
           "path"_a, "comm"_a = py::none())
      .def(
          "save",
          [](Checkpoint& checkpoint, double time, std::optional<Coupler*> coupler,
             const std::string& notes) { checkpoint.save(time, coupler.value_or(nullptr), notes); },
          "time"_a, "coupler"_a = py::none(), "notes"_a = "",
          "Collective. Replace the last checkpoint, whole or not at all.")
      .def(
          "restore",
          [](Checkpoint& checkpoint, std::optional<Coupler*> coupler) {
            return checkpoint.restore(coupler.value_or(nullptr));
          },
          "coupler"_a = py::none(), "Collective. Overwrite the fields, and return their time.")
      .def_property_readonly("exists", &Checkpoint::exists)
      .def_property_readonly("path", &Checkpoint::path)
      .def_property_readonly("time", &Checkpoint::time)
      .def_property_readonly("notes", &Checkpoint::notes);
}

}  // namespace podleap::bindings
