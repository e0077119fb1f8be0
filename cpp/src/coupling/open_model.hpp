#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <vector>

#include "basis/basis.hpp"
#include "forecast/rollout.hpp"
#include "podleap/model.hpp"
#include "state/state_map.hpp"
#include "store/folder.hpp"

namespace podleap {

/// A model's folder joined to a host's fields: what Model and Coupler share.
class OpenModel {
 public:
  /// Collective. Verifies the folder, and makes `state` expect the model's fields.
  OpenModel(const std::filesystem::path& path, StateMap& state, Engine engine);

  [[nodiscard]] const Folder& folder() const { return folder_; }
  [[nodiscard]] const ForecastShape& shape() const { return shape_; }

  /// Collective. Checks the bindings, and loads the modes for this rank's slab if it has changed.
  void settle();

  /// Collective. Returns the norm of what the modes miss, over all the snapshots.
  double project(Index snapshots, double* coefficients);

  /// Collective. `detail` is the row of the model's library to add, if any.
  void reconstruct(Index snapshots, const double* coefficients, std::optional<Index> detail = {});

  /// Loaded on first use, by this rank alone.
  Rollout& rollout();

 private:
  StateMap& state_;
  Folder folder_;
  Engine engine_;
  ForecastShape shape_{};
  std::unique_ptr<Basis> basis_;
  int basis_revision_ = 0;
  std::optional<Rollout> rollout_;
  std::vector<double> sums_;
};

}  // namespace podleap
