#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <vector>

#include "basis/basis.hpp"
#include "coupling/settings.hpp"
#include "forecast/guide.hpp"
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
  [[nodiscard]] int modes() const { return section_.modes; }
  [[nodiscard]] int window() const { return section_.shape.window; }

  [[nodiscard]] const Resources& resources() const { return resources_; }
  void use(const Resources& resources);

  /// Collective. Checks the bindings, and loads the modes for this rank's slab if it has changed.
  void settle();

  /// Collective.
  void project(Index snapshots, double* coefficients);

  /// Once settled: this rank's part of the coefficients, then of simd::Squares.
  void observe_slab(double* sums);
  static constexpr Index extra_sums = 2;

  /// Once settled, on this rank alone.
  void reconstruct_elsewhere(const double* coefficients,
                             const std::map<std::string, FieldView>& outputs);

  /// Collective.
  void reconstruct(Index snapshots, const double* coefficients);

  /// Once settled.
  [[nodiscard]] Basis& basis() { return *basis_; }

  /// Each is loaded on first use, by this rank alone.
  Rollout& rollout();
  const RecordedSeries& series();
  Guide& guide();

 private:
  StateMap& state_;
  Folder folder_;
  Engine engine_;
  Resources resources_;
  ForecasterSection section_;
  std::unique_ptr<Basis> basis_;
  int basis_revision_ = 0;
  std::optional<Rollout> rollout_;
  std::optional<RecordedSeries> series_;
  std::optional<Guide> guide_;
  std::vector<double> sums_;
};

}  // namespace podleap
