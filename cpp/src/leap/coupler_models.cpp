// How a Coupler comes by its model: given, swapped, or learnt from its own samples.

#include <cmath>
#include <utility>

#include "fields/survey.hpp"
#include "leap/coupler_state.hpp"
#include "rom/model_folder.hpp"

namespace podleap {

void CouplerState::drop_model() {
  if (on_probation) refuse("the model cannot change during probation.");
  if (model) settings.interval = model->value().interval;
  if (model && settings.period == 0) settings.period = model->value().forecaster.period;
  pilot_.reset();
  writer_.reset();
  model.reset();
  learner_.reset();
  last_leap_ = {};
  checked_ = false;
}

void CouplerState::use_model(ReducedModel next) {
  if (!next.obstacle.empty()) refuse(next.name, " is forecast only: ", next.obstacle, ".");
  if (clock_) check_interval(clock_->interval(), next);
  if (state.revision() > 0) check_against(state.layout(), next.layout, next.name);
  auto bound = std::make_unique<BoundModel>(std::move(next), state);
  std::optional<Pilot> pilot;
  state.comm().on_root([&] { pilot.emplace(*bound); });
  drop_model();
  model = std::move(bound);
  state.expect(model->value().layout, model->value().name);
  model->use(settings.resources);
  pilot_ = std::move(pilot);
  std::ignore = clock();
}

void CouplerState::check_interval(double interval, const ReducedModel& fitted) {
  if (std::abs(interval - fitted.interval) <= 1e-6 * fitted.interval) return;
  refuse("the interval is ", interval, ", but ", fitted.name, " was fitted at ", fitted.interval,
         ".");
}

bool CouplerState::learns() const {
  return settings.aim != Aim::steady && settings.learn.value_or(!model || models_learnt > 0);
}

Learner::Options CouplerState::learning_options() {
  return {
      .modes = settings.modes,
      .most_snapshots = settings.learn_snapshots,
      .fewest_snapshots = fewest_to_learn_from_,
      .stored_snapshots = settings.stored_snapshots,
      .interval = clock().interval(),
      .period = settings.period,
      .tolerance = settings.tolerance.value_or(trajectory_tolerance),
      .serves = [this](const Calibration& found) { return Schedule(settings, found).meets_aim; },
      .follows_trajectory =
          [this](const Calibration& found) {
            return Schedule(settings, found).follows_trajectory;
          }};
}

Reason CouplerState::why_no_model() const {
  if (!learns()) return {"no_model"};
  if (learner_ && learner_->is_steady()) return unchanged_fields();
  return {"learning",
          text(": ", 1 + (learner_ ? learner_->snapshots() : 0), " snapshots are held")};
}

/// After each sample. A model that has stopped serving makes way for a new one.
void CouplerState::learn() {
  if (!learns() || on_probation) return;
  if (model) {
    if (event.kind == EventKind::commit) fewest_to_learn_from_ = 0;
    // No model would help a flow that stands still, or a host that only wants to observe.
    if (event.trusted || event.code == "unchanged" || event.kind == EventKind::rollback ||
        settings.leap_snapshots == 0)
      return;
    return drop_model();
  }
  if (!learner_) learner_.emplace();
  auto learnt = learner_->add(state, sample_, event.start, learning_options());
  if (!learnt) return;
  // If this model never leaps, the next one waits for twice the record.
  fewest_to_learn_from_ = 2 * learner_->snapshots();
  use_model(std::move(*learnt));
  ++models_learnt;
}

void CouplerState::save_model(const std::filesystem::path& path, bool overwrite) {
  check();
  if (model && !model->value().is_learnt())
    refuse("only a learnt model can be saved, but this is ", model->value().name, ".");
  if (!model && !learner_)
    refuse("there is no model to save: this Coupler has learnt nothing yet.");
  const ReducedModel so_far = model ? ReducedModel() : learner_->model(state, learning_options());
  FolderWriter folder(path, state.comm(), overwrite);
  Json manifest = write_learnt_model(model ? model->value() : so_far, state, folder);
  manifest["kind"] = "model";
  folder.publish(std::move(manifest));
}

}  // namespace podleap
