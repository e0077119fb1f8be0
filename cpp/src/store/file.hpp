#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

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
  void write(Index position, std::string_view bytes) const;
  void truncate(Index bytes) const;
  /// Returns once what was written would survive a power cut.
  void flush() const;
  /// A network file system may report a full disk only now.
  void close();

 private:
  [[noreturn]] void report(const char* doing) const;

  std::filesystem::path path_;
  int descriptor_;
};

/// Opens, writes and closes a file.
void write_into(const std::filesystem::path& path, Index position, std::string_view bytes);

}  // namespace podleap
