#include "store/npy.hpp"

#include <bit>
#include <cstdlib>
#include <string_view>
#include <vector>

#include "store/file.hpp"
#include "store/row_exchange.hpp"
#include "support/failure.hpp"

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

/// Whether any rank's slab is in so many short runs that a call for each would be slow.
bool is_scattered(const Communicator& comm, const Slab& slab) {
  constexpr Index few_runs = 64, long_run = Index{1} << 14;
  return comm.size() > 1 && comm.any(std::ssize(slab.runs()) > few_runs + slab.size() / long_run);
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

std::shared_ptr<const File> Npy::reader() const {
  if (kept && *kept) return *kept;
  auto file = std::make_shared<const File>(path, File::Access::read);
  if (kept) *kept = file;
  return file;
}

void Npy::write_header() const { write_into(path, 0, header_of(*this)); }

void Npy::read_rows(const Communicator& comm, Index first, Index count, const Slab& slab,
                    void* values) const {
  if (is_scattered(comm, slab)) {
    RowExchange exchange(comm, slab, columns, item_bytes);
    std::vector<char> share(exchange.share().size() * item_bytes);
    for (Index row = 0; row < count; ++row) {
      read_rows(comm, first + row, 1, exchange.share(), share.data());
      exchange.to_slab(share.data(), static_cast<char*>(values) + row * slab.size() * item_bytes);
    }
    return;
  }
  comm.together([&] {
    if (slab.size() == 0) return;
    const auto file = reader();
    for_each_run(*this, first, count, slab, [&](Index place, Index bytes, Index done) {
      file->read(place, bytes, static_cast<char*>(values) + done);
    });
  });
}

void Npy::write_rows(const Communicator& comm, Index first, Index count, const Slab& slab,
                     const void* values, bool flushed) const {
  if (is_scattered(comm, slab)) {
    RowExchange exchange(comm, slab, columns, item_bytes);
    std::vector<char> share(exchange.share().size() * item_bytes);
    for (Index row = 0; row < count; ++row) {
      exchange.to_share(static_cast<const char*>(values) + row * slab.size() * item_bytes,
                        share.data());
      write_rows(comm, first + row, 1, exchange.share(), share.data(), flushed);
    }
    return;
  }
  comm.together([&] {
    if (slab.size() == 0) return;
    File file(path, File::Access::write);
    for_each_run(*this, first, count, slab, [&](Index place, Index bytes, Index done) {
      file.write(place, bytes, static_cast<const char*>(values) + done);
    });
    if (flushed) file.flush();
    file.close();
  });
}

}  // namespace podleap
