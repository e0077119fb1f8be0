#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <memory>
#include <vector>

#include "solver.hpp"

namespace py = pybind11;
using namespace py::literals;

namespace {

template <class Real>
void define_solver(py::module_& module, const char* name) {
  using Solver = jet::Solver<Real>;
  py::class_<Solver>(module, name)
      .def(py::init([](const std::vector<double>& x_faces, const std::vector<double>& y_faces,
                       const jet::Physics& physics, MPI_Fint comm) {
             return std::make_unique<Solver>(jet::Axis(x_faces), jet::Axis(y_faces), physics,
                                             MPI_Comm_f2c(comm));
           }),
           "x_faces"_a, "y_faces"_a, "physics"_a, "comm"_a)
      .def("step", &Solver::step, "time"_a, "dt"_a)
      .def("resume", &Solver::resume, "time"_a)
      .def("refresh_halos", &Solver::refresh_halos, "time"_a)
      .def_property_readonly("first_cell", [](const Solver& solver) { return solver.slab().first; })
      .def(
          "variables",
          [](const Solver& solver) {
            constexpr py::ssize_t size = sizeof(Real);
            const auto& state = solver.state();
            std::vector<py::array_t<Real>> views;
            views.reserve(jet::state_variables);
            for (int variable = 0; variable < jet::state_variables; ++variable) {
              views.emplace_back(solver.extents(variable),
                                 std::vector<py::ssize_t>{state.x_stride * size, size},
                                 state.row(variable, 0), py::cast(&solver));
            }
            return views;
          },
          "Views of this rank's u, v and log C (xx, xy, yy), without halos.");
}

}  // namespace

PYBIND11_MODULE(_jet, module) {
  py::module_::import("podleap._core");  // It translates podleap::Error.
  py::class_<jet::Physics>(module, "Physics")
      .def(py::init<double, double, double, double, double, double, double>(), "reynolds"_a,
           "weissenberg"_a, "viscosity_ratio"_a, "entrainment"_a, "outlet_speed"_a,
           "pulse_amplitude"_a, "pulse_period"_a);
  define_solver<float>(module, "Solver32");
  define_solver<double>(module, "Solver64");
}
