#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "podleap/field.hpp"

namespace podleap {

/// A file that one process reads or writes on its own. Every failure names the path and cause.
class File {
 public:
  enum class Access : std::uint8_t { read, write };

  /// Writing creates the file if need be, and never truncates it.
  File(std::filesystem::path path, Access access);
  ~File();
  File(const File&) = delete;
  File& operator=(const File&) = delete;

  [[nodiscard]] Index size() const;
  void read(Index position, Index bytes, void* out) const;
  [[nodiscard]] std::string read_all(Index most_bytes) const;
  void write(Index position, Index bytes, const void* data) const;
  void write(Index position, const std::string& bytes) const;
  void truncate(Index bytes) const;
  /// Returns once what was written would survive a power cut.
  void flush() const;

 private:
  [[noreturn]] void report(const char* doing) const;

  std::filesystem::path path_;
  int descriptor_;
};

}  // namespace podleap
