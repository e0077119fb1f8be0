#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>

#include "mpi/communicator.hpp"
#include "mpi/slab.hpp"
#include "store/file.hpp"

namespace podleap {

/// A matrix in a .npy file: little-endian, in C order, after a header of fixed length, so that
/// rows can be added in place.
struct Npy {
  static constexpr Index header_bytes = 128;

  std::filesystem::path path;
  char kind = 'f';  // as NumPy spells it: 'f' for floating point, 'u' for unsigned
  int item_bytes = 4;
  Index rows = 0;
  Index columns = 0;
  /// If set, copies share it, and the file stays open from the first read on.
  std::shared_ptr<std::shared_ptr<const File>> kept{};

  [[nodiscard]] std::shared_ptr<const File> reader() const;

  /// Reads the header, and checks that the file is as long as it says.
  static Npy open(const std::filesystem::path& path);

  /// Creates the file if need be. Rows count as part of the matrix only once this says so.
  void write_header() const;

  /// Collective. `values` holds (count, slab.size()) items.
  void read_rows(const Communicator& comm, Index first, Index count, const Slab& slab,
                 void* values) const;
  /// Throws on every rank unless all was stored. If `flushed`, it would survive a power cut.
  void write_rows(const Communicator& comm, Index first, Index count, const Slab& slab,
                  const void* values, bool flushed) const;

  [[nodiscard]] Index position(Index row, Index column = 0) const {
    return header_bytes + (row * columns + column) * item_bytes;
  }
};

}  // namespace podleap
