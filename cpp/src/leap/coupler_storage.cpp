// A Coupler's section of a checkpoint.

#include <utility>

#include "leap/coupler_state.hpp"
#include "leap/stored_copy.hpp"
#include "support/failure.hpp"
#include "support/json.hpp"

namespace podleap {

Json CouplerState::save(FolderWriter& folder) const {
  const auto& mark = log_.end();
  Json kept = state.layout().to_manifest();
  if (moments) {
    kept["counts"] = moments->counts;
    moments->sums.save("moments", state.layout().size(), folder);
  }
  return {
      {"model", model ? model->value().identity : ""},
      {"clock", clock_ ? clock_->save() : Json()},
      {"moments", moments ? kept : Json()},
      {"pilot", pilot_ ? pilot_->save() : Json()},
      {"log_length", mark ? Json(mark->length) : Json()},
      {"log_tail", mark ? mark->tail : ""},
      {"rejected", state.comm().any(rejected)},
      {"leap_sample", last_leap_.sample},
      {"leap_start", last_leap_.start},
      {"leap_replayed_at", last_leap_.replayed_at ? Json(*last_leap_.replayed_at) : Json()},
      {"leap_coefficients", last_leap_.coefficients},
      {"before_leap", on_probation ? write_copy(before_leap_, "before_leap_", folder) : Json()}};
}

void CouplerState::restore(const Folder& folder) {
  check();
  const Json& section = folder.manifest().at("coupler");
  auto kept = Moments::read(folder, state);
  if (section.is_null()) {
    // In format version 1, a run had no Coupler while it was recording.
    if (!kept || model) refuse("checkpoint ", folder.path(), " was saved without a Coupler.");
    moments = std::move(kept);
    return;
  }
  SampleClock restored = clock();
  std::optional<EventLog::Mark> mark;
  LastLeap leap;
  Json copied;
  bool was_rejected = false;
  state.comm().together([&] {
    if (section.at("model") != (model ? model->value().identity : "")) {
      refuse("checkpoint ", folder.path(), " was saved with another model than ",
             model ? model->value().name : "this Coupler has", ".");
    }
    restored.restore(section.at("clock"));
    if (pilot_) pilot_->restore(section.at("pilot"));
    if (const Json& length = section.at("log_length"); !length.is_null()) {
      mark = {.length = length, .tail = section.value("log_tail", "]]}\n")};  // as all lines end
    }
    leap = {.sample = section.at("leap_sample"),
            .start = section.at("leap_start"),
            .coefficients = section.at("leap_coefficients")};
    if (const Json time = section.value("leap_replayed_at", Json()); !time.is_null())
      leap.replayed_at = time.get<double>();
    was_rejected = section.at("rejected");
    copied = section.at("before_leap");
  });
  HostCopy copy = before_leap_;
  if (!copied.is_null()) read_copy(copy, "before_leap_", copied, folder);

  clock_ = restored;
  if (kept) moments = std::move(kept);
  if (pilot_) pilot_->confirm();
  log_.rewind(std::move(mark));
  before_leap_ = std::move(copy);
  on_probation = !copied.is_null();
  rejected = was_rejected;
  last_leap_ = std::move(leap);
}

}  // namespace podleap
