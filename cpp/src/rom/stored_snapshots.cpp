#include "rom/stored_snapshots.hpp"

#include <algorithm>

#include "norms.hpp"
#include "support/failure.hpp"

namespace podleap {

StoredSnapshots::StoredSnapshots(const ReducedModel& model)
    : modes_(model.forecaster.modes),
      coefficients_(model.stored_coefficients),
      rows_(coefficients_.size() / modes_, -1),
      successors_(rows_.size()) {
  if (rows_.empty()) refuse("the model has no stored snapshot.");
  const RecordedSeries& series = model.series;
  const std::vector<Index>& given = model.stored_rows;
  // A streaming POD has revised the series since, so only a stored successor is exact.
  for (Index snapshot = 0; snapshot + 1 < std::min(size(), std::ssize(given)); ++snapshot) {
    if (given[snapshot] < 0 || given[snapshot + 1] != given[snapshot] + 1 ||
        given[snapshot + 1] >= series.rows())
      continue;
    rows_[snapshot] = given[snapshot];
    successors_[snapshot] = at(snapshot + 1);
  }
  for (Index snapshot = 0; snapshot < size() && given.empty(); ++snapshot) {
    for (const auto& run : series.runs()) {
      for (Index row = run.first; row + 1 < run.end && rows_[snapshot] < 0; ++row) {
        if (!std::ranges::equal(series.at(row), at(snapshot))) continue;
        rows_[snapshot] = row;
        successors_[snapshot] = series.at(row + 1);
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
