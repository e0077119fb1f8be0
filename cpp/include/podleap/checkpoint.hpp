#pragma once

#include <mpi.h>

#include <filesystem>
#include <string>

#include "podleap/coupler.hpp"
#include "podleap/host_fields.hpp"

namespace podleap {

/// Keeps a host's bound and carried fields bit for bit, and a Coupler's state with them, for a
/// restart on any number of ranks. A new checkpoint replaces the last one whole or not at all.
/// Opening, `save` and `restore` are collective.
class Checkpoint : public HostFields {
 public:
  /// Throws if something other than a checkpoint is at the path.
  Checkpoint(const std::filesystem::path& path, MPI_Comm comm);

  [[nodiscard]] bool exists() const { return exists_; }
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

  /// Rank 0's `notes` are any bytes that the host wants back.
  void save(double time, const Coupler* coupler = nullptr, const std::string& notes = "");

  /// Overwrites the fields, and returns their time. The coupler must have the same model, and its
  /// fields bound. If it throws, nothing has changed.
  double restore(Coupler* coupler = nullptr);

  /// Those of the checkpoint that was found or last saved.
  [[nodiscard]] const std::string& notes() const { return notes_; }
  [[nodiscard]] double time() const { return time_; }

 private:
  std::filesystem::path path_;
  bool exists_ = false;
  std::string notes_;
  double time_ = 0;
};

}  // namespace podleap
