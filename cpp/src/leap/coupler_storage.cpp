// A Coupler's section of a checkpoint.

#include <utility>

#include "fields/survey.hpp"
#include "leap/coupler_state.hpp"
#include "leap/stored_copy.hpp"
#include "rom/model_folder.hpp"

namespace podleap {

Json CouplerState::save(FolderWriter& folder) {
  if (state.comm().any(!checked_ || !state.is_prepared())) check();
  const auto& mark = log_.end();
  const bool learnt = model && model->value().is_learnt();
  if (moments) moments->sums.save("moments", state, folder);
  Json section = state.layout().to_manifest();
  section.update(
      {{"model", model && !learnt ? model->value().identity : ""},
       {"interval", clock().interval()},
       {"clock", clock().save()},
       {"moment_counts", moments ? Json(moments->counts) : Json()},
       {"learnt_model", learnt ? write_learnt_model(model->value(), state, folder) : Json()},
       {"models_learnt", models_learnt},
       {"fewest_to_learn_from", fewest_to_learn_from_},
       {"learner", learner_ ? learner_->save(state, folder) : Json()},
       {"steady", settler_ ? settler_->save(state, folder) : Json()},
       {"pilot", pilot_ ? pilot_->save() : Json()},
       {"log_length", mark ? Json(mark->length) : Json()},
       {"log_tail", mark ? mark->tail : ""},
       {"rejected", state.comm().any(rejected)},
       {"leap_sample", last_leap_.sample},
       {"leap_start", last_leap_.start},
       {"leap_replayed_at", last_leap_.replayed_at ? Json(*last_leap_.replayed_at) : Json()},
       {"leap_coefficients", last_leap_.coefficients},
       {"before_leap", on_probation ? write_copy(before_leap_, "before_leap_", folder) : Json()}});
  return section;
}

void CouplerState::check_checkpoint(const Folder& folder, const Json& section) {
  const std::string name = text("checkpoint ", folder.path()), saved = section.at("model");
  const bool given = model && !model->value().is_learnt();
  if (saved.empty() ? given && !learns() : !given || saved != model->value().identity)
    refuse(name, " was saved with another model than ",
           given ? model->value().name : "this Coupler has", ".");
  if (const double interval = section.value("interval", clock().interval());
      std::abs(interval / clock().interval() - 1) > 1e-9)
    refuse(name, " has the interval ", interval, ", not ", clock().interval(), ".");
  if (!section.at("before_leap").is_null() &&
      section.value("steady", Json()).is_null() == (settings.aim == Aim::steady))
    refuse(name, " was saved during the probation of a leap with another aim. Set that aim again.");
  if (section.contains("fields"))
    check_against(state.layout(), Layout::from_manifest(section), name);
}

namespace {

/// In format version 1, a run had no Coupler while it was recording.
std::optional<Moments> moments_alone(const Folder& folder, const StateMap& state, bool has_model) {
  auto kept = Moments::read(folder, state);
  if (!kept || has_model) refuse("checkpoint ", folder.path(), " was saved without a Coupler.");
  return kept;
}

}  // namespace

void CouplerState::restore(const Folder& folder) {
  check();
  const Json& section = folder.manifest().at("coupler");
  if (section.is_null()) {
    moments = moments_alone(folder, state, model != nullptr);
    return;
  }
  state.comm().together([&] { check_checkpoint(folder, section); });
  const auto has = [&](const char* key) {
    return section.contains(key) && !section.at(key).is_null();
  };
  if (has("fields") && Layout::from_manifest(section).names() != state.layout().names()) {
    state.reorder(Layout::from_manifest(section));
    check();
  }

  auto kept = Moments::read(folder, state);
  std::optional<Settler> settler;
  if (has("steady") && settings.aim == Aim::steady)
    settler = Settler::restore(state, section.at("steady"), folder);
  std::optional<Learner> learner;
  if (has("learner")) learner.emplace().restore(state, section.at("learner"), folder);
  if (section.at("model").get<std::string>().empty()) {
    std::optional<ReducedModel> learnt;
    if (has("learnt_model")) learnt = read_learnt_model(folder, section.at("learnt_model"), state);
    on_probation = false;
    learnt ? use_model(std::move(*learnt)) : drop_model();
    check();
  }

  SampleClock restored = clock();
  std::optional<EventLog::Mark> mark;
  LastLeap leap;
  bool was_rejected = false;
  state.comm().together([&] {
    restored.restore(section.at("clock"));
    if (pilot_) pilot_->restore(section.at("pilot"));
    if (has("log_length"))
      mark = {.length = section.at("log_length"),
              .tail = section.value("log_tail", "]]}\n")};  // as all lines end
    leap = {.sample = section.at("leap_sample"),
            .start = section.at("leap_start"),
            .coefficients = section.at("leap_coefficients")};
    if (has("leap_replayed_at")) leap.replayed_at = section.at("leap_replayed_at").get<double>();
    was_rejected = section.at("rejected");
    if (has("before_leap") && !model && !settler)
      refuse("checkpoint ", folder.path(), " is damaged.");
  });
  HostCopy copy = before_leap_;
  if (has("before_leap")) read_copy(copy, "before_leap_", section.at("before_leap"), folder);

  models_learnt = section.value("models_learnt", 0);
  fewest_to_learn_from_ = section.value("fewest_to_learn_from", Index{0});
  clock_ = restored;
  if (kept) moments = std::move(kept);
  settler_ = std::move(settler);
  learner_ = std::move(learner);
  if (pilot_) pilot_->confirm();
  log_.rewind(std::move(mark));
  before_leap_ = std::move(copy);
  on_probation = has("before_leap");
  rejected = was_rejected;
  last_leap_ = std::move(leap);
}

}  // namespace podleap
