#pragma once

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

#include "podleap/coupler.hpp"

namespace podleap {

/// Each reason's code, which programs may rely on, and the words with which its text begins.
inline constexpr auto reasons = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"no_model", "there is no model"},
    {"learning", "learning a model"},
    {"oscillating", "the flow oscillates, so it is left to the solver"},
    {"towards_steady", "towards the steady state"},
    {"no_worse", "the leap has done no harm"},
    {"worse", "the leap has made things worse"},
    {"round_off", "the steps are down to round-off, which hides the distance left"},
    {"settled", "the state is steady within the tolerance"},
    {"rejoining_log", "returning to the sampling times of the log"},
    {"plain_dns", "plain DNS"},
    {"aim_not_met", "the model does not meet the aim"},
    {"filling_window", "filling the window"},
    {"refilling_window", "filling the window with the solver's own states"},
    {"watching", "watching the flow"},
    {"near_end", "too near the end for a leap and its probation"},
    {"decaying", "waiting for the last of a transient to die out"},
    {"fixed_schedule", "fixed schedule"},
    {"trajectory", "calibrated for the trajectory"},
    {"statistics", "calibrated for the statistics"},
    {"cut_by_defect", "cut short where the replay test's defect adds up to the tolerance"},
    {"cut_by_disagreement", "cut short where successive forecasts disagree"},
    {"on_probation", "on probation"},
    {"plausible", "the state stayed plausible"},
    {"replay", "a replay, to test the coupling"},
    {"replay_end", "the end of a replay"},
    {"replay_failed", "the replay test failed"},
    {"no_time_to_replay", "no stored snapshot can be replayed in the time left"},
    {"defect_too_large", "the replay test's defect exceeds the tolerance at once"},
    {"passenger", "a leap would leave a carried field behind"},
    {"growing", "something grows that the modes do not hold"},
    {"unfamiliar", "the state is unlike the training data"},
    {"unchanged", "the bound fields have not changed"},
    {"forecasts_disagree", "successive forecasts disagree at once"},
    {"forecast_not_finite", "the forecast is not finite"},
    {"forecast_runs_away", "the forecast runs away"},
    {"forecast_collapsed", "the forecast has collapsed to the mean"},
    {"forecast_too_fast", "the forecast changes too fast"},
    {"left_trajectory", "the solver has left the forecast trajectory"},
    {"rejected", "the host rejected the state"},
    {"blown_up", "the solver has blown up"},
});

/// A row of `reasons`. A code that is not there fails to compile.
struct Code {
  // NOLINTNEXTLINE(misc-explicit-constructor): codes are written as plain text.
  consteval Code(const char* name) {
    while (reasons.at(row).first != name) ++row;
  }
  bool operator==(const Code&) const = default;

  std::size_t row = 0;
};

/// A code, and the rest of its text. Its size is fixed, so that one message carries a Decision.
struct Reason {
  // NOLINTNEXTLINE(misc-explicit-constructor): most reasons have no more to say.
  Reason(Code given = "no_model", std::string_view more = "") : code(given) {
    more.copy(details.data(), details.size() - 1);
  }

  Code code;
  std::array<char, 384> details{};
};

inline Reason unchanged_fields() {
  return {"unchanged",
          ": the flow is steady, or the solver has replaced its arrays and must bind again"};
}

/// What rank 0 decides at a sample. Every rank carries it out, and shows it as an Event.
struct Decision {
  EventKind kind = EventKind::observe;
  Reason reason{};
  /// For a leap: how many snapshots it covers, and how many samples of probation follow.
  Index snapshots = 0;
  Index probation = 0;
  /// The stored snapshots nearest to the start and the end of a leap, or -1. See StateWriter.
  Index stored_at_start = -1;
  Index stored_at_end = -1;
  /// For a replay: the time at which the host gets `stored_at_end`.
  double replay_time = 0;
  double defect = 0;
  double distance = std::numeric_limits<double>::infinity();
  bool on_probation = false;
  bool trusted = false;
  bool replay = false;
  /// Whether rank 0 failed to decide. Its message follows.
  bool failed = false;
};

}  // namespace podleap
