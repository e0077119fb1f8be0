#pragma once

#include <span>
#include <vector>

#include "forecast/recorded_series.hpp"

namespace podleap {

/// Where the model's stored snapshots lie, among the coefficients and in the recording.
class StoredSnapshots {
 public:
  /// `coefficients` is (snapshots, modes).
  StoredSnapshots(std::vector<double> coefficients, const RecordedSeries& series);

  [[nodiscard]] Index size() const { return std::ssize(rows_); }
  [[nodiscard]] std::span<const double> at(Index snapshot) const {
    return std::span(coefficients_).subspan(snapshot * modes_, modes_);
  }
  /// The snapshot's row in the recording, or -1 if no row follows it there.
  [[nodiscard]] Index row_with_successor(Index snapshot) const { return rows_[snapshot]; }
  [[nodiscard]] Index nearest_to(std::span<const double> state) const;

 private:
  Index modes_;
  std::vector<double> coefficients_;
  std::vector<Index> rows_;
};

}  // namespace podleap
