#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "mpi/communicator.hpp"
#include "mpi/slab.hpp"
#include "store/npy.hpp"

namespace podleap {

/// A model, recording or checkpoint, open for reading. Its arrays are matrices of float or double.
class Folder {
 public:
  /// Collective. Checks the manifest, and the shape and length of every array.
  Folder(const std::filesystem::path& path, Communicator comm);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] const nlohmann::json& manifest() const { return *manifest_; }
  /// Throws unless it is a "model", a "recording" or a "checkpoint", as wanted.
  void expect_kind(const std::string& kind) const;
  [[nodiscard]] bool has(const std::string& name) const { return arrays_.contains(name); }
  [[nodiscard]] const Npy& array(const std::string& name) const;
  /// Throws unless the array has this many columns and, if `rows` is not negative, rows.
  void expect_shape(const std::string& name, Index rows, Index columns) const;

  /// Collective, and verified: the ranks' slabs must tile a row. Converts to `Real`.
  template <class Real>
  [[nodiscard]] std::vector<Real> read(const std::string& name, Index first_row, Index rows,
                                       const Slab& slab) const;

  /// Tells one array from another: the sum of its checksums, in hexadecimal.
  [[nodiscard]] std::string fingerprint(const std::string& name) const;

  /// A whole array, verified, on this rank alone.
  template <class Real>
  [[nodiscard]] std::vector<Real> read_whole(const std::string& name) const;

  /// A file other than an array, verified, on this rank alone.
  [[nodiscard]] std::string read_file(const std::string& name) const;

  /// Collective on `comm`, whose ranks each read a share of the columns, in bounded memory.
  void verify_rows(const std::string& name, const std::vector<Index>& rows,
                   const Communicator& comm) const;

  /// For an array that is read row by row, so that each rank opens it once.
  void keep_open(const std::string& name);

  /// Collective. Checks every byte, sharing the work.
  void verify() const { verify(comm_); }
  void verify(const Communicator& comm) const;

 private:
  struct Entry {
    Npy npy;
    Index first_checksum;
  };

  void check_arrays(Index checksum_count) const;
  [[nodiscard]] std::uint64_t checksum(const std::string& name, Index row) const;
  void compare(const std::string& name, Index first_row,
               const std::vector<std::uint64_t>& found) const;
  template <class Real>
  std::vector<Real> read_on(const Communicator& comm, const std::string& name, Index first_row,
                            Index rows, const Slab& slab) const;

  std::filesystem::path path_;
  Communicator comm_;
  std::shared_ptr<const nlohmann::json> manifest_;
  std::map<std::string, Entry> arrays_;
  std::string checksums_;
};

}  // namespace podleap
