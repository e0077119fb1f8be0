#include "rom/bound_model.hpp"

#include <algorithm>
#include <cmath>

#include "support/failure.hpp"

namespace podleap {

void BoundModel::use(const Resources& resources) {
  const EngineOptions& engine = resources.engine;
  if (engine.device != "cpu" && model_.forecaster.is_native())
    refuse("the device ", in_quotes(engine.device),
           " needs a stored model, opened with the torchscript engine.");
  if (engine.precision != simd::Precision::float32 && !model_.forecaster.is_native())
    refuse("a precision other than float32 needs a built-in model, opened with the native engine.");
  if (rollout_ && engine != resources_.engine) rollout_->use(engine);
  if (resources.compact_modes != resources_.compact_modes) state_.invalidate();
  resources_ = resources;
  if (rollout_) rollout_->use_threads(resources.threads);
  if (basis_) basis_->use_threads(resources.threads);
}

void BoundModel::prepare() {
  state_.prepare();
  if (basis_revision_ == state_.revision()) return;
  basis_.reset();  // Modes are large, so never hold two sets.
  basis_ = Basis::load(model_, state_, resources_.compact_modes);
  basis_->use_threads(resources_.threads);
  basis_revision_ = state_.revision();
}

void BoundModel::project(Index snapshots, double* coefficients) {
  prepare();
  state_.comm().together([&] {
    if (snapshots < 0) refuse("cannot project ", snapshots, " snapshots.");
    sums_.resize(snapshots * modes());
    basis_->project(snapshots, sums_.data());
  });
  state_.comm().sum(sums_);
  std::ranges::copy(sums_, coefficients);
}

void BoundModel::reconstruct(Index snapshots, const double* coefficients) {
  prepare();
  state_.comm().together([&] {
    for (Index n = 0; n < snapshots * modes(); ++n) {
      if (std::abs(coefficients[n]) <= largest_value) continue;
      refuse("cannot reconstruct: coefficient ", n % modes(), " of snapshot ", n / modes(), " is ",
             std::isnan(coefficients[n]) ? "NaN" : text(coefficients[n]), ".");
    }
  });
  basis_->reconstruct(state_, snapshots, coefficients);
}

void BoundModel::reconstruct_elsewhere(const double* coefficients,
                                       const std::map<std::string, FieldView>& outputs) {
  if (!basis_ || !state_.is_prepared() || basis_revision_ != state_.revision()) {
    refuse("the bound fields have changed place. Call check on all ranks first.");
  }
  basis_->reconstruct(state_.redirected(outputs), 1, coefficients);
}

Rollout& BoundModel::rollout() {
  if (!rollout_)
    rollout_.emplace(model_.forecaster, resources_.engine).use_threads(resources_.threads);
  return *rollout_;
}

}  // namespace podleap
