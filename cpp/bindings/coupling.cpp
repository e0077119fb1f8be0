// Coupler, Recorder and Checkpoint.

#include <limits>

#include "leap/coupler_state.hpp"
#include "support/failure.hpp"
#include "support/json.hpp"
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

py::array_t<Index> indices_of(const Slab& slab) {
  std::vector<Index> indices;
  for (const auto& run : slab.runs()) {
    for (Index n = 0; n < run.count; ++n) indices.push_back(run.first + n);
  }
  return array_of(std::move(indices), {slab.size()});
}

/// The layout as JSON, then the count, and the indices, means and variances of this rank's points.
py::tuple describe_moments(const std::optional<Moments>& moments, const StateMap& state) {
  const Index size = state.slab().size();
  const auto row = [&](int n) {
    return array_of(
        moments && moments->counts[0] > 0 ? moments->sums.rows[n] : std::vector<double>(size),
        {size});
  };
  return py::make_tuple(state.layout().to_manifest().dump(), moments ? moments->counts[0] : 0,
                        indices_of(state.slab()), row(0), row(1));
}

/// What a checkpoint holds, for a reader that has no solver.
struct CheckpointContents {
  explicit CheckpointContents(const fs::path& path) : folder(path, {}) {
    folder.expect_kind("checkpoint");
  }

  [[nodiscard]] const Json& bound() const { return folder.manifest().at("host").at("bound"); }
  [[nodiscard]] const Json& coupler() const { return folder.manifest().at("coupler"); }
  [[nodiscard]] std::optional<Index> log_length() const {
    return coupler().is_null() || coupler().at("log_length").is_null()
               ? std::nullopt
               : std::optional(coupler().at("log_length").get<Index>());
  }
  /// The count; and for the mean and the variance, the array, its row and each field's column.
  [[nodiscard]] py::tuple moment_rows() const {
    const auto stored = StoredMoments::in(folder);
    const Index count = stored ? stored->counts[0] : 0;
    py::list rows;
    for (int n = 0; n < 2 && stored && count > 0; ++n) {
      const auto& [array, number, layout] = stored->rows[n];
      py::dict columns;
      for (const FieldLayout& field : layout.fields) columns[py::str(field.name)] = field.offset;
      rows.append(py::make_tuple(array, number, columns));
    }
    return py::make_tuple(count, rows);
  }

  Folder folder;
};

void define_coupler(py::module_& module) {
  py::class_<Event>(module, "Event", "What one call of Coupler.advance did.")
      .def_property_readonly("kind", [](const Event& event) { return name_of(event.kind); })
      .def_readonly("start", &Event::start)
      .def_readonly("time", &Event::time)
      .def_readonly("overwritten", &Event::overwritten)
      .def_readonly("on_probation", &Event::on_probation)
      .def_readonly("trusted", &Event::trusted)
      .def_readonly("replay", &Event::replay)
      .def_readonly("defect", &Event::defect)
      .def_readonly("residual", &Event::residual)
      .def_readonly("anomaly", &Event::anomaly)
      .def_readonly("distance", &Event::distance)
      .def_readonly("code", &Event::code)
      .def_readonly("reason", &Event::reason)
      .def_property_readonly("coefficients", [](const Event& event) {
        return array_of(
            event.coefficients,
            {event.modes == 0 ? 1 : std::ssize(event.coefficients) / event.modes, event.modes});
      });

  define_sampler<Coupler>(module, "Coupler", "Lets a running solver leap.")
      .def(py::init([](const std::optional<fs::path>& model, const py::object& comm,
                       const std::string& engine) {
             return std::make_unique<Coupler>(model.value_or(""), communicator_of_host(comm),
                                              engine_named(engine));
           }),
           "model"_a, "comm"_a = py::none(), "engine"_a = "auto", py::keep_alive<1, 2>())
      .def(
          "use_model",
          [](Coupler& coupler, const std::optional<fs::path>& model, const std::string& engine) {
            coupler.use_model(model.value_or(""), engine_named(engine));
          },
          "model"_a, "engine"_a = "auto", py::keep_alive<1, 2>(),
          "Collective. Go on with another model of the same fields and interval.")
      .def(
          "save_model", &Coupler::save_model, "path"_a, py::kw_only(), "overwrite"_a = false,
          "Collective. Write the model that it has learnt, or else one of what it has seen so far.")
      .def_property_readonly("models_learnt", &Coupler::models_learnt)
      .def_property_readonly(
          "_seeks_steady_state",
          [](const Coupler& coupler) { return coupler.internals().settings.aim == Aim::steady; })
      .def("_keep_moments", [](Coupler& coupler) { coupler.internals().moments.emplace(); })
      .def("_moments",
           [](Coupler& coupler) {
             return describe_moments(coupler.internals().moments, coupler.internals().state);
           })
      .def("set", &set_from_python<Coupler>, "key"_a, "value"_a,
           "Change one setting, alike on every rank.")
      .def("load_settings", &Coupler::load_settings, "file"_a, "Set each member of a JSON object.")
      .def(
          "advance",
          [](Coupler& coupler, double time, double until) { return coupler.advance(time, until); },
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

}  // namespace

void define_coupling(py::module_& module) {
  module.attr("LONGEST_LEAP") = longest_calibrated_leap;
  module.attr("REASONS") = std::map(reasons.begin(), reasons.end());
  py::class_<CheckpointContents>(module, "CheckpointContents")
      .def(py::init<const fs::path&>(), "path"_a)
      .def_property_readonly("time",
                             [](const CheckpointContents& self) {
                               return self.folder.manifest().at("time").get<double>();
                             })
      .def_property_readonly("layout",
                             [](const CheckpointContents& self) { return self.bound().dump(); })
      .def_property_readonly(
          "has_coupler", [](const CheckpointContents& self) { return !self.coupler().is_null(); })
      .def_property_readonly(
          "notes", [](const CheckpointContents& self) { return self.folder.read_file("notes"); })
      .def_property_readonly("log_length", &CheckpointContents::log_length)
      .def("moment_rows", &CheckpointContents::moment_rows);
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
