#include "rom/stored_snapshots.hpp"

#include <algorithm>
#include <utility>

#include "norms.hpp"
#include "support/failure.hpp"

namespace podleap {

StoredSnapshots::StoredSnapshots(std::vector<double> coefficients, const RecordedSeries& series)
    : modes_(series.modes()),
      coefficients_(std::move(coefficients)),
      rows_(coefficients_.size() / modes_, -1) {
  if (rows_.empty()) refuse("the model has no stored snapshot.");
  for (Index snapshot = 0; snapshot < size(); ++snapshot) {
    for (const auto& run : series.runs()) {
      for (Index row = run.first; row + 1 < run.end && rows_[snapshot] < 0; ++row) {
        if (std::ranges::equal(series.at(row), at(snapshot))) rows_[snapshot] = row;
      }
    }
  }
}

Index StoredSnapshots::nearest_to(std::span<const double> state) const {
  Index nearest = 0;
  double shortest = squared_distance(state, at(0));
  for (Index snapshot = 1; snapshot < size(); ++snapshot) {
    const double distance = squared_distance(state, at(snapshot));
    if (distance >= shortest) continue;
    shortest = distance;
    nearest = snapshot;
  }
  return nearest;
}

}  // namespace podleap
