// The classes to which a host binds its fields.

#include <limits>

#include "parallel/failure.hpp"
#include "state/state_map.hpp"
#include "views.hpp"

namespace podleap::bindings {
namespace {

using namespace py::literals;

/// The bound fields as a slab of the reduced vector, for statistics in Python.
class StateReader : public HostFields {
 public:
  explicit StateReader(MPI_Comm comm) : HostFields(comm) {}
  using HostFields::state_map;
};

template <class Host>
constexpr Use use_by = std::is_same_v<Host, Coupler> ? Use::write : Use::read;

template <class Value>
Value convert(const py::handle& value, const std::string& what, const char* wanted) {
  try {
    return value.cast<Value>();
  } catch (const py::cast_error&) {
    refuse(what, " must be ", wanted, ", not ", std::string(py::repr(value)), ".");
  }
}

Placement placement_of(const std::string& what, const py::object& offset, const py::object& indices,
                       const py::object& group, const py::object& weights) {
  Placement placement;
  if (!offset.is_none()) {
    placement.offset = convert<std::vector<Index>>(offset, what + ": offset", "one integer per axis");
  }
  if (!indices.is_none()) {
    placement.indices = convert<std::vector<Index>>(indices, what + ": indices", "integers");
  }
  if (!group.is_none()) placement.group = convert<std::string>(group, what + ": group", "text");
  if (!weights.is_none()) placement.weights = view_of(what + ": weights", weights, Use::read);
  return placement;
}

/// Runs a conversion of arguments, whose failure must wait for the other ranks like any other.
template <class Action>
void report_failure_of(HostFields& host, const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    host.fail(error.what());
  }
}

/// The host's arrays must outlive the views of them.
void keep_alive(const py::object& host, const py::object& key, const py::object& arrays) {
  host.attr("__dict__").attr("setdefault")("_bound", py::dict())[key] = arrays;
}

template <class Host>
py::class_<Host> define_host(py::module_& module, const char* name, const char* documentation) {
  const auto none = py::none();
  return py::class_<Host>(module, name, documentation, py::dynamic_attr())
      .def(
          "bind",
          [](const py::object& self, const std::string& field, const py::object& array,
             const py::object& offset, const py::object& indices, const py::object& group,
             const py::object& weights) {
            auto& host = self.cast<Host&>();
            const std::string what = "field " + in_quotes(field);
            report_failure_of(host, [&] {
              host.bind(field, view_of(what, array, use_by<Host>),
                        placement_of(what, offset, indices, group, weights));
              keep_alive(self, py::str(field), array);
            });
          },
          "name"_a, "array"_a, py::kw_only(), "offset"_a = none, "indices"_a = none, "group"_a = none,
          "weights"_a = none,
          "Show this rank's part of a field: a view of the solver's own memory, without halos.")
      .def(
          "bind_polymer",
          [](const py::object& self, const std::string& variable, const py::object& xx,
             const py::object& xy, const py::object& yy, const py::object& zz, const py::object& xz,
             const py::object& yz, const py::object& offset, const py::object& indices,
             const py::object& group, const py::object& weights) {
            auto& host = self.cast<Host&>();
            const auto view = [](const char* component, const py::object& array) {
              return view_of(text("the polymer's ", component), array, use_by<Host>);
            };
            const auto optional = [&](const char* component, const py::object& array) {
              return array.is_none() ? std::nullopt : std::optional(view(component, array));
            };
            report_failure_of(host, [&] {
              host.bind_polymer(polymer_variable_of(variable),
                                {.xx = view("xx", xx), .xy = view("xy", xy), .yy = view("yy", yy),
                                 .zz = optional("zz", zz), .xz = optional("xz", xz), .yz = optional("yz", yz)},
                                placement_of("the polymer", offset, indices, group, weights));
              keep_alive(self, py::none(), py::make_tuple(xx, xy, yy, zz, xz, yz));
            });
          },
          "variable"_a, py::kw_only(), "xx"_a, "xy"_a, "yy"_a, "zz"_a = none, "xz"_a = none,
          "yz"_a = none, "offset"_a = none, "indices"_a = none, "group"_a = none, "weights"_a = none,
          "Show the polymer tensor, held as 'conformation', 'log' or 'root'.");
}

template <class Host>
py::class_<Host> define_sampler(py::module_& module, const char* name, const char* documentation) {
  return define_host<Host>(module, name, documentation)
      .def("check", &Host::check, "Collective. Raise now what the first sample would raise.")
      .def("limit_step", &Host::limit_step, "time"_a, "dt"_a,
           "The largest step up to dt that reaches the next sampling time in equal steps.")
      .def("due", &Host::due, "time"_a, "Whether this is a sampling time.");
}

/// An event that knows the width of its coefficients.
struct ShapedEvent : Event {
  Index modes;
};

const char* name_of(EventKind kind) {
  if (kind == EventKind::leap) return "leap";
  return kind == EventKind::decline ? "decline" : "observe";
}

void define_coupler(py::module_& module) {
  py::class_<ShapedEvent>(module, "Event", "What one call of Coupler.advance did.")
      .def_property_readonly("kind", [](const ShapedEvent& event) { return name_of(event.kind); })
      .def_readonly("start", &Event::start)
      .def_readonly("time", &Event::time)
      .def_readonly("overwritten", &Event::overwritten)
      .def_readonly("residual", &Event::residual)
      .def_readonly("reason", &Event::reason)
      .def_property_readonly("coefficients", [](const ShapedEvent& event) {
        return array_of(event.coefficients, {std::ssize(event.coefficients) / event.modes, event.modes});
      });

  define_sampler<Coupler>(module, "Coupler", "Lets a running solver leap.")
      .def(py::init([](const std::filesystem::path& model, const py::object& comm,
                       const std::string& engine) {
             return std::make_unique<Coupler>(model, communicator_of(comm), engine_of(engine));
           }),
           "model"_a, "comm"_a = py::none(), "engine"_a = "auto", py::keep_alive<1, 2>())
      .def(
          "set",
          [](Coupler& coupler, const std::string& key, const py::object& value) {
            coupler.set(key, std::string(py::str(value)));
          },
          "key"_a, "value"_a, "Change one setting, alike on every rank.")
      .def("load_settings", &Coupler::load_settings, "file"_a, "Set each member of a JSON object.")
      .def(
          "advance",
          [](Coupler& coupler, double time, double until) {
            return ShapedEvent{coupler.advance(time, until), coupler.modes()};
          },
          "time"_a, "until"_a = std::numeric_limits<double>::infinity(),
          "Collective. Read the fields, and perhaps overwrite them with a state up to `until`.")
      .def_property_readonly("modes", &Coupler::modes)
      .def_property_readonly("interval", &Coupler::interval);
}

void define_recorder(py::module_& module) {
  define_sampler<Recorder>(module, "Recorder", "Writes a host's fields into a recording.")
      .def(py::init([](const std::filesystem::path& path, const py::object& comm, double interval,
                       std::optional<double> start, const py::object& dtype, bool overwrite) {
             const auto type = py::dtype::from_args(dtype);
             const bool single = type.equal(py::dtype::of<float>());
             if (!single && !type.equal(py::dtype::of<double>())) refuse("dtype must be float32 or float64.");
             return std::make_unique<Recorder>(
                 path, communicator_of(comm),
                 RecorderOptions{.interval = interval, .start = start,
                                 .scalar = single ? Scalar::float32 : Scalar::float64, .overwrite = overwrite});
           }),
           "path"_a, "comm"_a = py::none(), py::kw_only(), "interval"_a, "start"_a = py::none(),
           "dtype"_a = "float32", "overwrite"_a = false)
      .def("set_coordinates", &Recorder::set_coordinates, "field"_a, "axes"_a,
           "Keep a field's global coordinates along each axis, for plots.")
      .def("record", &Recorder::record, "time"_a, "Write a snapshot if one is due, and say so.")
      .def_property_readonly("snapshots", &Recorder::snapshots);
}

void define_state_reader(py::module_& module) {
  define_host<StateReader>(module, "StateReader", "The bound fields as reduced values.")
      .def(py::init([](const py::object& comm) {
             return std::make_unique<StateReader>(communicator_of(comm));
           }),
           "comm"_a)
      .def(
          "read",
          [](StateReader& reader) {
            std::vector<double> values;
            reader.state_map().settle();
            reader.state_map().read_slab(values);
            const Index size = std::ssize(values);
            return array_of(std::move(values), {size});
          },
          "Collective. This rank's slab.")
      .def(
          "runs",
          [](StateReader& reader) {
            std::vector<std::pair<Index, Index>> runs;
            for (const auto& run : reader.state_map().slab().runs()) runs.emplace_back(run.first, run.count);
            return runs;
          },
          "Where the slab last read lies in the reduced vector: (first, count) of each run.")
      .def(
          "offsets",
          [](StateReader& reader) {
            std::map<std::string, Index> offsets;
            for (const auto& field : reader.state_map().layout().fields) offsets[field.name] = field.offset;
            return offsets;
          },
          "Where each field starts in the reduced vector.");
}

}  // namespace

void define_coupling(py::module_& module) {
  define_coupler(module);
  define_recorder(module);
  define_state_reader(module);
}

}  // namespace podleap::bindings
