#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <utility>

#include "podleap/coupler.hpp"
#include "store/file.hpp"
#include "store/ownership.hpp"

namespace podleap {

/// One line of JSON per event, added to whatever the file holds.
class EventLog {
 public:
  /// A place in a log, with the bytes before it, which tell that log from any other file.
  struct Mark {
    Index length;
    std::string tail;
  };

  /// `basis` is the fingerprint of the event's modes.
  void write(const std::filesystem::path& path, const Event& event, const std::string& basis);

  /// Where the log ends, if that is known.
  [[nodiscard]] const std::optional<Mark>& end() const { return end_; }
  /// The next write drops whatever lies past the mark: events that a restart will repeat.
  void rewind(std::optional<Mark> mark);

 private:
  void open(const std::filesystem::path& path);

  std::optional<File> file_;
  std::optional<Ownership> ownership_;
  std::optional<Mark> end_;
};

/// The time of the first event, if the file is a log of these modes.
std::optional<double> first_time_in(const std::filesystem::path& path, const std::string& basis);

}  // namespace podleap
