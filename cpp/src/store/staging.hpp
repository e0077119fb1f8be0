#pragma once

#include <filesystem>
#include <optional>

#include "store/ownership.hpp"

namespace podleap {

/// Throws unless a model or recording may be written at `target`: there is nothing or an empty
/// folder, or `overwrite` is set and what is there is one of podleap's own folders.
void check_target(const std::filesystem::path& target, bool overwrite);

/// Clears up after a writer of `path` that was killed.
void recover(const std::filesystem::path& path);

/// A folder beside `target` that takes its place whole, or vanishes. For one process to use.
class Staging {
 public:
  Staging(const std::filesystem::path& target, bool overwrite);
  ~Staging();
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;

  /// Where the files are now.
  [[nodiscard]] const std::filesystem::path& path() const { return published_ ? target_ : staged_; }
  void publish();

  [[nodiscard]] const std::filesystem::path& target() const { return target_; }

 private:
  std::optional<Ownership> ownership_;  // tells `recover` that its writer is alive
  std::filesystem::path target_;
  std::filesystem::path staged_;
  bool overwrite_;
  bool published_ = false;
};

}  // namespace podleap
