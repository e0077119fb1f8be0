#pragma once

#include <filesystem>
#include <locale>
#include <optional>
#include <sstream>
#include <string>

#include "podleap/error.hpp"

namespace podleap {

template <class... Parts>
std::string text(const Parts&... parts) {
  std::ostringstream stream;
  stream.imbue(std::locale::classic());
  stream.precision(12);
  (stream << ... << parts);
  return stream.str();
}

template <class... Parts>
[[noreturn]] void refuse(const Parts&... parts) {
  throw Error(text(parts...));
}

/// What `action` threw, if anything.
template <class Action>
std::optional<std::string> failure_of(const Action& action) {
  try {
    action();
    return {};
  } catch (const std::exception& error) {
    return error.what();
  }
}

template <class Range>
std::string joined(const Range& items, const char* separator) {
  std::string result;
  for (const auto& item : items) result += text(result.empty() ? "" : separator, item);
  return result;
}

inline std::string in_quotes(const std::string& name) { return '"' + name + '"'; }

}  // namespace podleap
