#pragma once

#include <array>
#include <optional>
#include <span>

#include "rom/slab_rows.hpp"

namespace podleap {

/// Where a checkpoint keeps the rows of `Moments`.
struct StoredMoments {
  struct Row {
    std::string array;
    Index number;
    Layout layout;
  };
  std::array<Index, 2> counts;
  std::vector<Row> rows;

  static std::optional<StoredMoments> in(const Folder& checkpoint);
};

/// The mean and variance, at each point, of the snapshots that the solver itself computed.
struct Moments {
  /// The rows are the mean and variance of the snapshots that stand, then of those on probation.
  SlabRows<double> sums;
  std::array<Index, 2> counts{};

  void add(const StateMap& state, std::span<const double> snapshot, bool on_probation);
  void end_probation(bool keep);

  /// Collective. Those of a checkpoint, if it has any.
  static std::optional<Moments> read(const Folder& checkpoint, const StateMap& state);
};

/// In format version 1 a run kept these rows as carried fields, and their counts in its notes.
inline constexpr const char* moments_in_version_1 = "podleap.moments.";

}  // namespace podleap
