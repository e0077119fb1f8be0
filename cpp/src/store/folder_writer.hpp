#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "mpi/communicator.hpp"
#include "mpi/slab.hpp"
#include "store/folder.hpp"
#include "store/npy.hpp"
#include "store/ownership.hpp"
#include "store/staging.hpp"

namespace podleap {

/// Writes a model or a recording, which appears at its path only when published.
/// Every call is collective.
class FolderWriter {
 public:
  FolderWriter(const std::filesystem::path& path, Communicator comm, bool overwrite);

  /// Continues the growing array `name` of a published folder after its first `rows` rows.
  FolderWriter(const Folder& folder, Communicator comm, const std::string& name, Index rows);

  /// Adds rows to an array. The ranks' slabs must tile a row of `columns` values. An array is
  /// complete once another has been begun.
  template <class Real>
  void append(const std::string& name, Index columns, Index rows, const Slab& slab,
              const Real* values);

  /// Writes rank 0's `content`.
  void write_file(const std::string& name, const std::string& content);

  /// Adds the list of arrays and files to rank 0's manifest. If `growing`, the last array may be
  /// appended to afterwards, and readers see each row as soon as it is whole.
  void publish(nlohmann::json manifest, bool growing = false);

 private:
  struct Entry {
    std::string name;
    Npy npy;
    Index first_checksum;
  };

  void find_folder();
  [[nodiscard]] Npy checksum_table(Index rows) const;

  Communicator comm_;
  std::unique_ptr<Staging> staging_;    // on rank 0
  std::optional<Ownership> ownership_;  // of a growing folder, on rank 0
  std::filesystem::path folder_;
  bool published_ = false;
  std::vector<Entry> arrays_;
  std::map<std::string, std::string> files_;
  Index checksum_count_ = 0;
};

/// Copies a model whole or not at all. It is no failure if the same one is there, as when every
/// rank saves it.
void copy_folder(const std::filesystem::path& from, const std::filesystem::path& to,
                 bool overwrite);

}  // namespace podleap
