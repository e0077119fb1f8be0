#pragma once

#include <span>
#include <vector>

#include "rom/reduced_model.hpp"

namespace podleap {

/// Where the model's stored snapshots lie, among the coefficients and in the recording.
class StoredSnapshots {
 public:
  explicit StoredSnapshots(const ReducedModel& model);

  [[nodiscard]] Index size() const { return std::ssize(rows_); }
  [[nodiscard]] std::span<const double> at(Index snapshot) const {
    return coefficients_.subspan(snapshot * modes_, modes_);
  }
  /// The snapshot's row in the recording, or -1 unless the state one interval later is known
  /// exactly.
  [[nodiscard]] Index row_with_successor(Index snapshot) const { return rows_[snapshot]; }
  [[nodiscard]] std::span<const double> successor(Index snapshot) const {
    return successors_[snapshot];
  }
  [[nodiscard]] Index nearest_to(std::span<const double> state) const;

 private:
  Index modes_;
  std::span<const double> coefficients_;
  std::vector<Index> rows_;
  std::vector<std::span<const double>> successors_;
};

}  // namespace podleap
