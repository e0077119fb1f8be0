// The calls with which a host binds its fields.

#include "api/deferring.hpp"
#include "support/failure.hpp"
#include "views.hpp"

namespace podleap::bindings {
namespace {

using namespace py::literals;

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
    placement.offset =
        convert<std::vector<Index>>(offset, what + ": offset", "one integer per axis");
  }
  if (!indices.is_none()) {
    placement.indices = convert<std::vector<Index>>(indices, what + ": indices", "integers");
  }
  if (!group.is_none()) placement.group = convert<std::string>(group, what + ": group", "text");
  if (!weights.is_none()) placement.weights = view_of(what + ": weights", weights, Use::read);
  return placement;
}

/// Runs `bind(host, use)`, whose failure must wait for the other ranks like any other. The
/// host's arrays must outlive the views of them, so it keeps them under `key`.
template <class Bind>
void bind_and_keep(const py::object& self, const py::object& key, const py::object& arrays,
                   const Bind& bind) {
  auto& host = self.cast<HostFields&>();
  report_failure_of(host, [&] {
    bind(host, py::isinstance<Recorder>(self) ? Use::read : Use::write);
    self.attr("__dict__").attr("setdefault")("_bound", py::dict())[key] = arrays;
  });
}

void bind(const py::object& self, const std::string& name, const py::object& array,
          const py::object& offset, const py::object& indices, const py::object& group,
          const py::object& weights) {
  const std::string what = "field " + in_quotes(name);
  bind_and_keep(self, py::str(name), array, [&](HostFields& host, Use use) {
    host.bind(name, view_of(what, array, use), placement_of(what, offset, indices, group, weights));
  });
}

void carry(const py::object& self, const std::string& name, const py::object& array,
           const py::object& offset, const py::object& indices) {
  const std::string what = "field " + in_quotes(name);
  bind_and_keep(self, py::make_tuple(name), array, [&](HostFields& host, Use use) {
    host.carry(name, view_of(what, array, use),
               placement_of(what, offset, indices, py::none(), py::none()));
  });
}

void bind_polymer(const py::object& self, const std::string& variable, const py::object& xx,
                  const py::object& xy, const py::object& yy, const py::object& zz,
                  const py::object& xz, const py::object& yz, std::optional<double> extensibility,
                  double modulus, double rest, const py::object& offset, const py::object& indices,
                  const py::object& group, const py::object& weights) {
  bind_and_keep(self, py::none(), py::make_tuple(xx, xy, yy, zz, xz, yz),
                [&](HostFields& host, Use use) {
                  const auto view = [&](const char* component, const py::object& array) {
                    return view_of(text("the polymer's ", component), array, use);
                  };
                  const auto optional = [&](const char* component, const py::object& array) {
                    return array.is_none() ? std::nullopt : std::optional(view(component, array));
                  };
                  host.bind_polymer(polymer_form_of(variable, extensibility, modulus, rest),
                                    {.xx = view("xx", xx),
                                     .xy = view("xy", xy),
                                     .yy = view("yy", yy),
                                     .zz = optional("zz", zz),
                                     .xz = optional("xz", xz),
                                     .yz = optional("yz", yz)},
                                    placement_of("the polymer", offset, indices, group, weights));
                });
}

}  // namespace

void define_hosts(py::module_& module) {
  const auto none = py::none();
  py::class_<HostFields>(module, "HostFields", "What takes a host's fields.", py::dynamic_attr())
      .def("bind", &bind, "name"_a, "array"_a, py::kw_only(), "offset"_a = none, "indices"_a = none,
           "group"_a = none, "weights"_a = none,
           "Show this rank's part of a field: a view of the solver's own memory, without halos.")
      .def("bind_polymer", &bind_polymer, "variable"_a, py::kw_only(), "xx"_a, "xy"_a, "yy"_a,
           "zz"_a = none, "xz"_a = none, "yz"_a = none, "extensibility"_a = none, "modulus"_a = 1.0,
           "rest"_a = 1.0, "offset"_a = none, "indices"_a = none, "group"_a = none,
           "weights"_a = none,
           "Show the polymer tensor, held as 'conformation', 'log', 'root' or another variable.")
      .def("carry", &carry, "name"_a, "array"_a, py::kw_only(), "offset"_a = none,
           "indices"_a = none,
           "Show memory that a rollback restores and a checkpoint keeps, but no model reduces.");
}

}  // namespace podleap::bindings
