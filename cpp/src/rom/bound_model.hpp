#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "forecast/guide.hpp"
#include "rom/basis.hpp"
#include "rom/reduced_model.hpp"

namespace podleap {

/// The settings that a Model and a Coupler have in common.
struct Resources {
  Index threads = 1;
  bool compact_modes = false;
  EngineOptions engine;
};

/// A model joined to a host's fields: what Model and Coupler share.
class BoundModel {
 public:
  /// `state` must expect the model's fields.
  BoundModel(ReducedModel model, StateMap& state) : model_(std::move(model)), state_(state) {}

  [[nodiscard]] const ReducedModel& value() const { return model_; }
  [[nodiscard]] int modes() const { return model_.forecaster.modes; }
  [[nodiscard]] int window() const { return model_.forecaster.shape.window; }

  [[nodiscard]] const Resources& resources() const { return resources_; }
  void use(const Resources& resources);

  /// Collective. Checks the bindings, and loads the modes for this rank's slab if it has changed.
  void prepare();
  /// Once prepared.
  [[nodiscard]] Basis& basis() { return *basis_; }

  /// Both are collective.
  void project(Index snapshots, double* coefficients);
  void reconstruct(Index snapshots, const double* coefficients);
  /// Once prepared, on this rank alone.
  void reconstruct_elsewhere(const double* coefficients,
                             const std::map<std::string, FieldView>& outputs);

  /// Each is built on first use, by this rank alone.
  Rollout& rollout();
  Guide& guide() { return guide_ ? *guide_ : guide_.emplace(rollout(), model_.series); }

 private:
  ReducedModel model_;
  StateMap& state_;
  Resources resources_;
  std::unique_ptr<Basis> basis_;
  int basis_revision_ = 0;
  std::optional<Rollout> rollout_;
  std::optional<Guide> guide_;
  std::vector<double> sums_;
};

}  // namespace podleap
