#pragma once

#include <limits>
#include <span>
#include <vector>

#include "leap/decision.hpp"
#include "rom/bound_model.hpp"

namespace podleap {

/// Turns the end of a forecast into a whole state in the host's fields. All calls are collective,
/// and need a prepared model. Slabs are in the order of `StateMap::fast_blocks`.
class StateWriter {
 public:
  /// Learns from some stored snapshots what the recorded fields have in common.
  StateWriter(BoundModel& model, const StateMap& state);

  /// The residual of a state of the recorded flow stays below this.
  [[nodiscard]] double recorded_residual() const { return recorded_residual_; }

  /// The norm of the smallest change that would give the host's fields the totals that the
  /// recording conserves, such as a mass or a flow rate.
  [[nodiscard]] double imbalance() const;

  /// Writes a stored snapshot as it was recorded.
  void write_snapshot(Index snapshot) const;

  /// `coefficients` are the event's. The new state gets the small scales of the snapshot
  /// `stored_at_end`. With `stored_at_start`, it keeps whatever else the modes miss.
  void write_leap(std::span<const double> coefficients, const Decision& leap) const;

 private:
  struct Range {
    double lowest = std::numeric_limits<double>::infinity();
    double highest = -std::numeric_limits<double>::infinity();
  };
  /// Where a field lies in the slab.
  struct Piece {
    Index field;
    Index first;
    Index end;
  };

  [[nodiscard]] std::vector<Piece> pieces() const;
  [[nodiscard]] std::vector<double> expand(const double* coefficients) const {
    return model_.basis().expand(coefficients);
  }
  [[nodiscard]] std::vector<double> detail(Index snapshot) const;
  [[nodiscard]] std::vector<double> stored(Index snapshot) const;
  [[nodiscard]] std::vector<double> read() const;

  template <class Integrand>
  [[nodiscard]] std::vector<double> totals(const Integrand& integrand) const;
  void widen(std::vector<Range>& ranges, const std::vector<double>& values) const;
  [[nodiscard]] std::vector<Range> with_margins(std::vector<Range> ranges) const;
  [[nodiscard]] double share_within(const std::vector<Range>& ranges,
                                    const std::vector<double>& base,
                                    const std::vector<double>& wanted) const;
  void restore_totals(std::vector<double>& values, const std::vector<double>& wanted) const;

  BoundModel& model_;
  const StateMap& state_;
  const std::vector<double>& coefficients_;  // of the stored snapshots
  double recorded_residual_ = 0;
  std::vector<Range> ranges_;
  std::vector<double> recorded_totals_;
  std::vector<bool> conserved_;
};

}  // namespace podleap
