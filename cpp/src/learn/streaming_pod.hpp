#pragma once

#include <functional>
#include <span>
#include <vector>

#include "rom/slab_rows.hpp"
#include "support/json.hpp"
#include "support/matrix.hpp"

namespace podleap {

/// The POD of snapshots that are seen once and not kept. It holds some more modes than are wanted,
/// merges a few new snapshots into them at a time, and cuts off the weakest again.
/// Calls are collective unless they say otherwise.
class StreamingPod {
 public:
  static constexpr Index spare_modes = 15, batch = 16;

  /// What rank 0 knows of the merged snapshots.
  struct Record {
    /// (snapshots, held modes).
    Matrix coefficients;
    /// For each snapshot: the energy that was cut off it, and what the wanted modes missed of it
    /// before they had seen it.
    std::vector<double> cut_off, missed_when_new;
    std::vector<double> singular_values, group_factors;
    /// The energy of the mean, and that of all snapshots about it.
    double mean_square = 0, total_energy = 0;

    NLOHMANN_DEFINE_TYPE_INTRUSIVE(Record, cut_off, missed_when_new, singular_values, group_factors,
                                   mean_square, total_energy)
  };

  /// Gets the snapshots' coordinates in an orthonormal basis, and says how many of the first to
  /// forget. It is called on rank 0.
  using Forget = std::function<Index(const Matrix&)>;

  void add(const StateMap& state, std::span<const double> snapshot);
  /// Returns how many snapshots were forgotten.
  Index merge(const StateMap& state, Index modes, const Forget& forget);

  /// These do not communicate.
  [[nodiscard]] Index merged() const { return merged_; }
  [[nodiscard]] Index pending() const { return std::ssize(rows_.rows) - held_; }
  [[nodiscard]] const Record& record() const { return record_; }
  [[nodiscard]] const std::vector<double>& mean() const { return sums_.rows[0]; }
  /// At each point, the sum over the snapshots of the square of what was cut off.
  [[nodiscard]] const std::vector<double>& cut_off() const { return sums_.rows[1]; }
  [[nodiscard]] std::span<const std::vector<float>> modes() const {
    return std::span(rows_.rows).first(held_);
  }

  void follow(const StateMap& state);
  Json save(const StateMap& state, FolderWriter& folder) const;
  void restore(const StateMap& state, const Json& section, const Folder& folder);

 private:
  struct Products;
  struct Mixing;
  [[nodiscard]] Products inner_products(const StateMap& state) const;
  Mixing decompose(const Products& products, Index modes, const Forget& forget);
  void mix(const Mixing& mixing);

  /// The held modes, then the new snapshots less the mean.
  SlabRows<float> rows_;
  SlabRows<double> sums_;
  Index held_ = 0, merged_ = 0;
  Record record_;
};

/// Calls `action(first, panel)` with the same few columns of some rows at a time, in float64.
void for_each_panel(std::span<const std::vector<float>> rows, Slab::Run columns,
                    const std::function<void(Index, Matrix&)>& action);

}  // namespace podleap
