#include "store/npy.hpp"

#include <bit>
#include <climits>
#include <cstdlib>
#include <optional>
#include <string_view>
#include <vector>

#include "parallel/failure.hpp"
#include "store/file.hpp"

static_assert(std::endian::native == std::endian::little, "arrays are stored little-endian");

namespace podleap {
namespace {

using namespace std::string_view_literals;

std::string header_of(const Npy& npy) {
  std::string header =
      text("\x93NUMPY\x01\x00\x76\x00"sv, "{'descr': '<", npy.kind, npy.item_bytes,
           "', 'fortran_order': False, 'shape': (", npy.rows, ", ", npy.columns, "), }");
  header.resize(Npy::header_bytes - 1, ' ');
  return header + '\n';
}

/// Calls `move(position in the file, bytes, position in memory)` for each run of each row.
template <class Move>
void for_each_run(const Npy& npy, Index first, Index count, const Slab& slab, const Move& move) {
  Index done = 0;
  for (Index row = first; row < first + count; ++row) {
    for (const auto& run : slab.runs()) {
      move(npy.position(row, run.first), run.count * npy.item_bytes, done);
      done += run.count * npy.item_bytes;
    }
  }
}

/// An MPI datatype that is freed with its scope.
class Datatype {
 public:
  /// A slab's values, one after the other.
  Datatype(MPI_Datatype item, const Slab& slab) {
    MPI_Type_contiguous(static_cast<int>(slab.size()), item, &type_);
    MPI_Type_commit(&type_);
  }
  /// The same values in their places in a row of the file.
  Datatype(MPI_Datatype item, const Slab& slab, const Npy& npy) {
    std::vector<int> lengths;
    std::vector<MPI_Aint> places;
    // MPI-IO wants a view that is not empty, even from a rank that moves nothing.
    for (const Slab shown = slab.size() > 0 ? slab : Slab(0, 1); const auto& run : shown.runs()) {
      lengths.push_back(static_cast<int>(run.count));
      places.push_back(run.first * npy.item_bytes);
    }
    MPI_Datatype runs = MPI_DATATYPE_NULL;
    MPI_Type_create_hindexed(static_cast<int>(lengths.size()), lengths.data(), places.data(), item,
                             &runs);
    MPI_Type_create_resized(runs, 0, npy.columns * npy.item_bytes, &type_);
    MPI_Type_free(&runs);
    MPI_Type_commit(&type_);
  }
  ~Datatype() { MPI_Type_free(&type_); }
  Datatype(const Datatype&) = delete;
  Datatype& operator=(const Datatype&) = delete;

  [[nodiscard]] MPI_Datatype get() const { return type_; }

 private:
  MPI_Datatype type_ = MPI_DATATYPE_NULL;
};

/// Opens and closes the file each time: closing is collective, so no destructor may do it.
template <class Buffer, class Transfer>
void transfer_slabs(const Npy& npy, const Communicator& comm, int mode, Index first, Index count,
                    const Slab& slab, Buffer* values, Transfer transfer) {
  if (comm.any(slab.size() > INT_MAX)) {
    refuse("a rank holds more than ", INT_MAX, " values of each snapshot. Use more ranks.");
  }
  const std::string doing = text(mode == MPI_MODE_RDONLY ? "read " : "write ", npy.path);
  MPI_File file = MPI_FILE_NULL;
  const int opened = MPI_File_open(comm.handle(), npy.path.c_str(), mode, MPI_INFO_NULL, &file);
  comm.together([&] { check_mpi(opened, doing); });
  MPI_File_set_errhandler(file, MPI_ERRORS_RETURN);

  MPI_Datatype item = npy.item_bytes == 4 ? MPI_UINT32_T : MPI_UINT64_T;
  const Datatype in_memory(item, slab), in_file(item, slab, npy);
  const int rows = slab.size() > 0 ? static_cast<int>(count) : 0;
  MPI_Status status;
  const int viewed =
      MPI_File_set_view(file, npy.position(first), item, in_file.get(), "native", MPI_INFO_NULL);
  const int moved = transfer(file, values, rows, in_memory.get(), &status);
  const int closed = MPI_File_close(&file);
  comm.together([&] {
    for (const int result : {viewed, moved, closed}) check_mpi(result, doing);
    int rows_moved = 0;
    if (rows > 0) MPI_Get_count(&status, in_memory.get(), &rows_moved);
    if (rows_moved != rows) refuse("cannot ", doing, ": it is truncated, or the disk is full.");
  });
}

}  // namespace

Npy Npy::open(const std::filesystem::path& path) {
  const File file(path, File::Access::read);
  std::string header(header_bytes, '\0');
  file.read(0, header_bytes, header.data());

  // Every header that we write differs only here, so parse these and compare the whole.
  Npy npy{.path = path, .kind = header[22], .item_bytes = header[23] - '0'};
  char* after_rows = nullptr;
  npy.rows = std::strtoll(&header[61], &after_rows, 10);
  if (*after_rows == ',') npy.columns = std::strtoll(after_rows + 1, nullptr, 10);
  if (header != header_of(npy) || npy.rows < 0 || npy.columns < 1 ||
      (npy.item_bytes != 4 && npy.item_bytes != 8)) {
    refuse(path, " was altered: its header is not one that podleap writes.");
  }
  const Index complete = (file.size() - header_bytes) / npy.item_bytes / npy.columns;
  if (complete < npy.rows) {
    refuse(path, " is truncated: it holds ", complete, " of its ", npy.rows,
           " rows. Copy the folder again.");
  }
  return npy;
}

void Npy::write_header() const { File(path, File::Access::write).write(0, header_of(*this)); }

void Npy::read_rows(const Communicator& comm, Index first, Index count, const Slab& slab,
                    void* values) const {
  if (comm.size() > 1) {
    transfer_slabs(*this, comm, MPI_MODE_RDONLY, first, count, slab, values, MPI_File_read_all);
    return;
  }
  const File file(path, File::Access::read);
  for_each_run(*this, first, count, slab, [&](Index place, Index bytes, Index done) {
    file.read(place, bytes, static_cast<char*>(values) + done);
  });
}

void Npy::write_rows(const Communicator& comm, Index first, Index count, const Slab& slab,
                     const void* values) const {
  if (comm.size() > 1) {
    transfer_slabs(*this, comm, MPI_MODE_RDWR, first, count, slab, values, MPI_File_write_all);
    return;
  }
  const File file(path, File::Access::write);
  for_each_run(*this, first, count, slab, [&](Index place, Index bytes, Index done) {
    file.write(place, bytes, static_cast<const char*>(values) + done);
  });
}

}  // namespace podleap
