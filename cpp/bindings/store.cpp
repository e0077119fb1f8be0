// Models and recordings on disk. Manifests cross as JSON text.

#include "store/folder.hpp"
#include "store/folder_writer.hpp"
#include "support/failure.hpp"
#include "support/json.hpp"
#include "views.hpp"

namespace podleap::bindings {
namespace {

using namespace py::literals;
namespace fs = std::filesystem;

py::array read_block(const Folder& folder, const std::string& name, const std::vector<Index>& rows,
                     Index first, Index count) {
  const Npy& npy = folder.array(name);
  if (first < 0 || count < 0 || first + count > npy.columns)
    refuse(npy.path, " lacks those columns.");
  py::array block(npy.item_bytes == 4 ? py::dtype::of<float>() : py::dtype::of<double>(),
                  {std::ssize(rows), count});
  for (Index n = 0, run = 1; n < std::ssize(rows) && count > 0; n += run) {
    for (run = 1; n + run < std::ssize(rows) && rows[n + run] == rows[n] + run;) ++run;
    if (rows[n] < 0 || rows[n] + run > npy.rows) refuse(npy.path, " has only ", npy.rows, " rows.");
    npy.read_rows({}, rows[n], run, Slab(first, count), block.mutable_data(n));
  }
  return block;
}

using Runs = std::vector<std::pair<Index, Index>>;

template <class Real>
void append(FolderWriter& writer, const std::string& name, const py::array& block, const Runs& runs,
            Index columns) {
  const Contiguous<Real> values(block);
  Slab slab;
  for (const auto& [first, count] : runs) slab.append(first, count);
  if (values.shape(1) != slab.size()) refuse("the rows of ", name, " do not fit their runs.");
  writer.append(name, columns, values.shape(0), slab, values.data());
}

}  // namespace

void define_store(py::module_& module) {
  py::class_<Folder>(module, "Folder")
      .def(py::init([](const fs::path& path) { return Folder(path, {}); }), "path"_a)
      .def_property_readonly("path", &Folder::path)
      .def_property_readonly("manifest",
                             [](const Folder& folder) { return folder.manifest().dump(); })
      .def(
          "rows",
          [](const Folder& folder, const std::string& name) { return folder.array(name).rows; },
          "name"_a)
      .def(
          "read",
          [](const Folder& folder, const std::string& name, Index first, Index rows) {
            const Index columns = folder.array(name).columns;
            return array_of(folder.read<double>(name, first, rows, Slab(0, columns)),
                            {rows, columns});
          },
          "name"_a, "first"_a, "rows"_a, "Whole rows, verified.")
      .def("read_block", &read_block, "name"_a, "rows"_a, "first"_a, "count"_a,
           "Some columns of some rows. Only whole rows can be verified: see verify_rows.")
      .def(
          "read_file",
          [](const Folder& folder, const std::string& name) {
            return py::bytes(folder.read_file(name));
          },
          "name"_a)
      .def("fingerprint", &Folder::fingerprint, "name"_a)
      .def("expect_kind", &Folder::expect_kind, "kind"_a)
      .def(
          "verify_rows",
          [](const Folder& folder, const std::string& name, const std::vector<Index>& rows,
             const py::object& comm) {
            folder.verify_rows(name, rows, Communicator(communicator_of(comm)));
          },
          "name"_a, "rows"_a, "comm"_a = py::none(),
          "Collective. Each rank reads a share of the columns.")
      .def("keep_open", &Folder::keep_open, "name"_a)
      .def(
          "verify",
          [](const Folder& folder, const py::object& comm) {
            folder.verify(Communicator(communicator_of(comm)));
          },
          "comm"_a = py::none(), "Collective. Each rank reads a share of all arrays.");

  py::class_<FolderWriter>(module, "FolderWriter")
      .def(py::init([](const fs::path& path, const py::object& comm, bool overwrite) {
             return FolderWriter(path, Communicator(communicator_of(comm)), overwrite);
           }),
           "path"_a, "comm"_a, "overwrite"_a)
      .def(
          "append",
          [](FolderWriter& writer, const std::string& name, const py::array& block,
             const Runs& runs, Index columns) {
            (block.itemsize() == 4 ? append<float> : append<double>)(writer, name, block, runs,
                                                                     columns);
          },
          "name"_a, "block"_a, "runs"_a, "columns"_a,
          "Add rows of `columns` values, of which this rank holds the runs (first, count).")
      .def(
          "write_file",
          [](FolderWriter& writer, const std::string& name, const py::bytes& content) {
            writer.write_file(name, content);
          },
          "name"_a, "content"_a)
      .def(
          "publish",
          [](FolderWriter& writer, const std::string& manifest) {
            writer.publish(Json::parse(manifest));
          },
          "manifest"_a);

  module.def("check_target", &check_target, "path"_a, "overwrite"_a);
  module.def("copy_folder", &copy_folder, "source"_a, "target"_a, "overwrite"_a);
}

}  // namespace podleap::bindings
