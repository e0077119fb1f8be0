#include "mpi/same_mpi.hpp"
#include "polymer.hpp"
#include "simd/limits.hpp"
#include "support/failure.hpp"
#include "views.hpp"

PYBIND11_MODULE(_core, module) {
  using namespace podleap;
  using namespace podleap::bindings;
  using namespace py::literals;
  const auto& error = py::register_exception<Error>(module, "Error", PyExc_RuntimeError);
  error.doc() = "Every failure that podleap reports. Collective calls raise it on every rank.";
  module.def("instruction_set", [] { return name_of(instruction_set()); });
  module.def(
      "check_mpi", [](const py::object& comm) { communicator_of(comm); }, "comm"_a,
      "Raise if mpi4py or the launcher belongs to another MPI.");
  module.def("check_launcher", &check_launcher, "The same for the launcher, before MPI starts.");
  module.def(
      "multiply_add", [](Index rounds) { return simd::limit_kernels().multiply_add(rounds); },
      "rounds"_a, "Run at the peak rate, and return the floating-point operations done.");
  module.def(
      "read_all",
      [](const Contiguous<float>& values) {
        return simd::limit_kernels().read(values.data(), values.size());
      },
      "values"_a, "Read at the peak rate.");
  module.def("polymer_root", &root_of, "components"_a, "variable"_a, "extensibility"_a, "modulus"_a,
             "rest"_a,
             "The reduced form of a polymer tensor whose components lie along the first axis.");
  module.def("polymer_conformation", &conformation_of, "root"_a, "extensibility"_a, "floor"_a,
             "The reverse, to C.");
  module.def("polymer_floor", &floor_of, "roots"_a, "comm"_a,
             "Collective. A value just below their eigenvalues. Raises if most are not positive.");
  define_hosts(module);
  define_models(module);
  define_learning(module);
  define_coupling(module);
  define_store(module);
}
