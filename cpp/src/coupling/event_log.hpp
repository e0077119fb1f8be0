#pragma once

#include <filesystem>
#include <optional>

#include "podleap/coupler.hpp"
#include "store/file.hpp"

namespace podleap {

/// One line of JSON per event, added to whatever the file holds.
class EventLog {
 public:
  /// Does nothing if the path is empty.
  void write(const std::filesystem::path& path, const Event& event, Index modes);

  /// The length of the log, if it is known.
  [[nodiscard]] std::optional<Index> length() const { return length_; }
  /// The next write drops whatever lies past this length: events that a restart will repeat.
  void rewind(std::optional<Index> length);

 private:
  std::filesystem::path path_;
  std::optional<File> file_;
  std::optional<Index> length_;
};

}  // namespace podleap
