#include "views.hpp"

#include "mpi/same_mpi.hpp"
#include "support/failure.hpp"

namespace podleap::bindings {

FieldView view_of(const std::string& what, const py::handle& array, Use use, bool stacked) {
  const bool single = py::isinstance<py::array_t<float>>(array);
  if (!single && !py::isinstance<py::array_t<double>>(array)) {
    const auto found = py::isinstance<py::array>(array) ? py::object(array.attr("dtype"))
                                                        : py::type::of(array).attr("__name__");
    refuse(what, " must be a NumPy array of float32 or float64, not ", std::string(py::str(found)),
           ".");
  }
  const auto values = py::reinterpret_borrow<py::array>(array);
  if (use == Use::write && !values.writeable()) refuse(what, " is read-only, but is written to.");

  std::vector<Index> extents(values.shape(), values.shape() + values.ndim()),
      strides(extents.size());
  for (py::ssize_t axis = 0; axis < values.ndim(); ++axis) {
    if (values.strides(axis) % values.itemsize() != 0) refuse(what, " is not aligned in memory.");
    strides[axis] = values.strides(axis) / values.itemsize();
  }
  void* data = const_cast<void*>(values.data());
  FieldView view =
      single ? FieldView(static_cast<float*>(data), std::move(extents), std::move(strides))
             : FieldView(static_cast<double*>(data), std::move(extents), std::move(strides));
  if (stacked && values.ndim() > 0) {
    view.snapshot_stride = view.strides.front();
    view.extents.erase(view.extents.begin());
    view.strides.erase(view.strides.begin());
  }
  return view;
}

Scalar scalar_of_dtype(const py::dtype& type) {
  if (type.equal(py::dtype::of<float>())) return Scalar::float32;
  if (!type.equal(py::dtype::of<double>())) refuse("dtype must be float32 or float64.");
  return Scalar::float64;
}

std::string setting_of(const py::object& value) {
  if (value.is_none()) return "";
  const bool is_list = !py::isinstance<py::str>(value) &&
                       py::module_::import("numpy").attr("iterable")(value).cast<bool>();
  if (!is_list) return py::str(value);
  std::vector<std::string> members;
  for (const py::handle member : value) members.emplace_back(py::str(member));
  return joined(members, ",");
}

MPI_Comm communicator_of(const py::handle& comm) {
  if (comm.is_none()) return MPI_COMM_NULL;
  if (!py::hasattr(comm, "py2f")) refuse("comm must be an mpi4py communicator, or None.");
  check_mpi_family(
      py::module_::import("mpi4py.MPI").attr("Get_library_version")().cast<std::string>(),
      "mpi4py");
  check_running_mpi();
  return MPI_Comm_f2c(comm.attr("py2f")().cast<MPI_Fint>());
}

MPI_Comm communicator_of_host(const py::handle& comm) {
  if (!comm.is_none()) return communicator_of(comm);
  const py::object mpi = py::module_::import("sys").attr("modules").attr("get")("mpi4py.MPI");
  if (mpi.is_none() || !mpi.attr("Is_initialized")().cast<bool>() ||
      mpi.attr("Is_finalized")().cast<bool>())
    return MPI_COMM_NULL;
  if (const int ranks = mpi.attr("COMM_WORLD").attr("size").cast<int>(); ranks > 1) {
    refuse("this program runs on ", ranks, " ranks, but no comm was given. Give the solver's ",
           "communicator, or MPI.COMM_SELF if each rank has a flow of its own.");
  }
  return MPI_COMM_NULL;
}

PolymerForm polymer_form_of(const std::string& variable, std::optional<double> extensibility,
                            double modulus, double rest) {
  PolymerForm form(polymer_variable_named(variable));
  form.extensibility = extensibility.value_or(0);
  form.modulus = modulus;
  form.rest = rest;
  return form;
}

}  // namespace podleap::bindings
