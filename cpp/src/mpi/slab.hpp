#pragma once

#include <algorithm>
#include <vector>

#include "podleap/field.hpp"

namespace podleap {

/// The entries of a global vector that one rank holds, as runs in increasing order.
class Slab {
 public:
  struct Run {
    Index first;
    Index count;
    bool operator==(const Run&) const = default;
  };

  Slab() = default;
  Slab(Index first, Index count) { append(first, count); }

  /// One of `parts` even shares of [0, total).
  static Run share(Index total, Index part, Index parts) {
    const auto edge = [&](Index p) { return p * (total / parts) + std::min(p, total % parts); };
    return {.first = edge(part), .count = edge(part + 1) - edge(part)};
  }

  void append(Index first, Index count) {
    if (count == 0) return;
    size_ += count;
    if (!runs_.empty() && runs_.back().first + runs_.back().count == first) {
      runs_.back().count += count;
    } else {
      runs_.push_back({.first = first, .count = count});
    }
  }

  [[nodiscard]] const std::vector<Run>& runs() const { return runs_; }
  [[nodiscard]] Index size() const { return size_; }

 private:
  std::vector<Run> runs_;
  Index size_ = 0;
};

}  // namespace podleap
