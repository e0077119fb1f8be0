#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <array>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "solver.hpp"

namespace py = pybind11;
using namespace py::literals;

namespace {

template <class Real>
std::map<std::string, py::array_t<Real>> views_of(const jet::Solver<Real>& solver,
                                                  const jet::PlanesView<Real>& planes) {
  constexpr std::array<const char*, jet::variables> names{"u",  "v",  "xx", "xy", "yy",
                                                          "zz", "xz", "yz", "w"};
  constexpr py::ssize_t size = sizeof(Real);
  const std::vector<py::ssize_t> strides{planes.x_stride * size, size, planes.z_stride * size};
  std::map<std::string, py::array_t<Real>> views;
  for (int variable = 0; variable < solver.variable_count(); ++variable) {
    views.try_emplace(names.at(variable), solver.extents(variable), strides,
                      planes.row(variable, 0, 0), py::cast(&solver));
  }
  return views;
}

template <class Real>
void define_solver(py::module_& module, const char* name) {
  using Solver = jet::Solver<Real>;
  py::class_<Solver>(module, name)
      .def(py::init([](const jet::Axis& x, const jet::Axis& y, const jet::Axis& z,
                       const jet::Physics& physics, MPI_Fint comm) {
             return std::make_unique<Solver>(jet::Grid{.x = x, .y = y, .z = z}, physics,
                                             MPI_Comm_f2c(comm));
           }),
           "x"_a, "y"_a, "z"_a, "physics"_a, "comm"_a)
      .def("step", &Solver::step, "time"_a, "dt"_a)
      .def("resume", &Solver::resume, "time"_a)
      .def("refresh_halos", &Solver::refresh_halos, "time"_a)
      .def_property_readonly("first_cell", [](const Solver& solver) { return solver.slab().first; })
      .def(
          "state", [](const Solver& solver) { return views_of(solver, solver.state()); },
          "Views of this rank's velocity and log A, without halos.")
      .def(
          "source", [](Solver& solver) { return views_of(solver, solver.source()); },
          "The same of what is added to their rates. Every rank must ask for it, or none.");
}

}  // namespace

PYBIND11_MODULE(_jet, module) {
  py::module_::import("podleap._core");  // It translates podleap::Error.
  py::class_<jet::Axis>(module, "Axis")
      .def(py::init<std::vector<double>, bool>(), "faces"_a, "periodic"_a);
  py::class_<jet::Physics>(module, "Physics")
      .def(py::init<double, double, double, double, double, double, double, double, double>(),
           "reynolds"_a, "weissenberg"_a, "viscosity_ratio"_a, "extensibility"_a, "entrainment"_a,
           "outlet_speed"_a, "pulse_amplitude"_a, "pulse_period"_a, "wall_speed"_a);
  define_solver<float>(module, "Solver32");
  define_solver<double>(module, "Solver64");
}
