#pragma once

#include <filesystem>
#include <memory>

namespace podleap {

/// The sole right to write a file or a folder. The system ends it with the process, so a killed
/// writer blocks nobody. Where a file system has no locks, every claim succeeds.
///
/// Within one process the latest claim wins, since an interpreter may keep an abandoned writer
/// alive.
class Ownership {
 public:
  /// Throws if another process owns `path`, which must exist. `what` names it in errors.
  Ownership(const std::filesystem::path& path, std::filesystem::path what);

  /// Throws if a later claim has taken over.
  void check() const;

 private:
  struct Lock;

  std::filesystem::path what_;
  std::shared_ptr<Lock> lock_;
  int claim_;
};

}  // namespace podleap
