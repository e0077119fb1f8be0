#include "leap/replay.hpp"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <limits>
#include <utility>

#include "norms.hpp"
#include "support/failure.hpp"

namespace podleap {
namespace {

constexpr Index snapshots_per_round = 3;
constexpr Index leapt_between_replays = 1000;
constexpr Index first_wait = 32, most_doublings = 5;
/// In intervals: how far ahead a replay may lie, to meet the phase of an undeclared forcing.
constexpr Index longest_lead = 64;
/// A random or restarted solver misses the recording by about its own spread.
constexpr double excused_spreads = 2;
/// A spread below this share of another is only an echo of it.
constexpr double echo = 0.25;
/// A scheme that restarts forgets its past up to round-off. Stale halos may seem to by chance,
/// where the flow changes little, but not by this much.
constexpr double forgotten = 0.01;
constexpr Index kept_spreads = 8;
/// A carried field that keeps more of a difference than this, over an interval, accumulates.
constexpr double remembered_share = 0.25;
constexpr double single_round_off = 1e-5;

double distance(std::span<const double> one, std::span<const double> other) {
  return std::sqrt(squared_distance(one, other));
}

/// Zero if the host has bound other fields since.
double distance(const Sketches& one, const Sketches& other, const std::string& name) {
  const auto first = one.find(name), second = other.find(name);
  const bool comparable =
      first != one.end() && second != other.end() && first->second.size() == second->second.size();
  return comparable ? distance(first->second, second->second) : 0;
}

/// The recorded change over an interval, with a floor for flows that hardly move.
double change_of(const RecordedSeries& series) {
  return std::max(series.change(), 1e-3 * series.fluctuation()) + 1e-300;
}

std::string rounded(double value) { return text(std::scientific, std::setprecision(1), value); }

}  // namespace

void ReplayTest::check(const StoredSnapshots& stored, Index modes) const {
  const auto fits = [&](const Trial& trial) {
    const bool unfinished = running_ && &trial == &trials_.back();
    const Index number = &trial - trials_.data();
    const bool in_order = trial.snapshot >= 0 ||
                          (number >= 2 && (trial.snapshot == own_state ||
                                           std::ssize(trials_[number - 1].second_result) == modes));
    return in_order && std::ssize(trial.start) == modes &&
           (unfinished || std::ssize(trial.result) == modes) &&
           (trial.snapshot < 0 ||
            (trial.snapshot < stored.size() && stored.row_with_successor(trial.snapshot) >= 0));
  };
  if (!std::ranges::all_of(trials_, fits) || (running_ && trials_.empty()) || failures_ < 0)
    refuse("the checkpoint's replay test does not fit the model.");
}

bool ReplayTest::is_due() const { return !passed_ || leapt_since_ >= leapt_between_replays; }

void ReplayTest::revoke() {
  passed_ = false;
  wait_ = failures_ = 0;
  trials_.clear();
}

/// The snapshot should be far from the present state, so that a solver that keeps any of the old
/// one shows it, and it must come at the phase at which it was recorded.
std::optional<ReplayTest::Replay> ReplayTest::choose(const Context& context,
                                                     std::span<const double> state, double now,
                                                     Index room) const {
  const RecordedSeries& series = context.series;
  std::optional<Replay> best;
  double lowest = std::numeric_limits<double>::infinity();
  for (Index snapshot = 0; snapshot < context.stored.size(); ++snapshot) {
    const Index row = context.stored.row_with_successor(snapshot);
    if (row < 0) continue;
    const bool used = std::ranges::count(trials_, snapshot, &Trial::snapshot) > 0;
    const double away =
        std::min(distance(state, series.at(row)), distance(state, series.at(row + 1)));
    const auto consider = [&](double lead, double mismatch) {
      const double cost = (mismatch + single_round_off * series.fluctuation()) / (away + 1e-300) *
                          (used ? 1e12 : 1);
      if (cost >= lowest ||
          lead > (static_cast<double>(room - 1) + single_round_off) * context.interval)
        return;
      lowest = cost;
      best = {.snapshot = snapshot, .time = now + lead};
    };
    // A lead of an interval or more leaves time to replay the same snapshot again.
    if (context.period > 0) {
      const double turns = (series.time(row) - now - context.interval) / context.period;
      consider(context.interval + (turns - std::floor(turns + 1e-9)) * context.period, 0);
      continue;
    }
    // If the present state was recorded some intervals before the snapshot, that is its phase.
    for (Index lead = 1; lead <= std::min(longest_lead, row - series.run_of(row).first); ++lead)
      consider(static_cast<double>(lead) * context.interval,
               distance(state, series.at(row - lead)));
  }
  return best;
}

/// Two replays of one snapshot differ only in what the solver had done before them.
bool ReplayTest::needs_repeat() const { return trials_.size() == 1; }

Index ReplayTest::snapshots_replayed() const {
  return std::ssize(trials_) - (trials_.size() > 1 ? 1 : 0);
}

std::optional<ReplayTest::Replay> ReplayTest::begin(const Context& context,
                                                    std::span<const double> state, double now,
                                                    Index room) {
  if (needs_repeat() && trials_[0].time < now - context.interval / 2) trials_.clear();
  std::optional<Replay> replay = Replay{.snapshot = own_state, .time = now};
  if (!trials_.empty() && !trials_.back().second_result.empty()) {
    const double lead =
        context.period > 0
            ? std::ceil(context.interval / context.period) * context.period - context.interval
            : 0;
    const bool fits = lead <= static_cast<double>(room - 1) * context.interval;
    replay = {.snapshot = previous_state, .time = now + (fits ? lead : 0)};
  } else if (needs_repeat()) {
    replay = {.snapshot = trials_[0].snapshot, .time = std::max(trials_[0].time, now)};
  } else if (snapshots_replayed() < snapshots_per_round) {
    replay = choose(context, state, now, room);
  }
  if (!replay) return {};
  trials_.push_back(
      {.snapshot = replay->snapshot, .time = replay->time, .start = {state.begin(), state.end()}});
  running_ = true;
  return replay;
}

void ReplayTest::written(HostSketch before, HostSketch after, double imbalance) {
  Trial& trial = trials_.back();
  trial.bound_before = std::move(before.bound);
  trial.carried_before = std::move(before.carried);
  trial.bound_written = std::move(after.bound);
  trial.imbalance = imbalance;
}

double ReplayTest::miss(const Context& context) const {
  double squares = 0, count = 0;
  for (const Trial& trial : trials_) {
    if (trial.snapshot < 0) continue;
    squares += squared_distance(trial.result, context.stored.successor(trial.snapshot));
    ++count;
  }
  return std::sqrt(squares / std::max(count, 1.0));
}

double ReplayTest::own_spread() const {
  return std::sqrt(squared_norm(own_spreads_) /
                   std::max(static_cast<double>(own_spreads_.size()), 1.0));
}

double ReplayTest::allowed_miss(const Context& context) const {
  return std::max(context.tolerance * change_of(context.series), excused_spreads * own_spread());
}

void ReplayTest::finish(const Context& context, std::span<const double> state,
                        const HostSketch& sketch) {
  Trial& trial = trials_.back();
  running_ = false;
  trial.result.assign(state.begin(), state.end());
  trial.bound_after = sketch.bound;
  trial.carried_after = sketch.carried;
  if (trial.snapshot == previous_state) {
    // The second and third runs had the same past too, so only chance can part them.
    const Trial& own = trials_[trials_.size() - 2];
    const double by_restart = distance(own.result, own.second_result);
    distance(state, own.second_result) > echo* by_restart
        ? keep_spreads({by_restart, spread_by_past()})
        : own_spreads_.clear();
    trials_.pop_back();
    return conclude(context);
  }
  const double missed = miss(context);
  defect_ = missed / change_of(context.series);
  if (passed_ && missed <= allowed_miss(context) && trial.imbalance <= context.largest_imbalance) {
    drift_ = std::max(drift_, missed - excused_spreads * own_spread());
    leapt_since_ = 0;
    trials_.clear();
    return;
  }
  passed_ = false;
  if (snapshots_replayed() == snapshots_per_round &&
      missed <= std::min(context.tolerance * change_of(context.series), context.harmless_miss)) {
    own_spreads_.clear();
    conclude(context);
  }
}

void ReplayTest::observe(const Context& context, std::span<const double> state) {
  wait_ = std::max<Index>(wait_ - 1, 0);
  if (trials_.size() < 3 || trials_.back().snapshot != own_state) return;
  Trial& own = trials_.back();
  if (!own.second_result.empty()) return trials_.clear();  // The third run came too late.
  own.second_result.assign(state.begin(), state.end());
  const double by_restart = distance(own.result, state), by_past = spread_by_past();
  if (by_past <= forgotten * by_restart) {
    own_spreads_ = {by_restart};  // A multistep scheme, which does restart.
  } else if (by_restart <= echo * by_past && !own.carried_before.empty()) {
    keep_spreads({by_past});  // A random generator, which a rollback restores.
  } else {
    return;  // Chance, or state that resume() misses: a third run tells.
  }
  conclude(context);
}

double ReplayTest::spread_by_past() const { return distance(trials_[0].result, trials_[1].result); }

/// One draw says little about a random solver with few modes, so several rounds add up.
void ReplayTest::keep_spreads(std::initializer_list<double> spreads) {
  own_spreads_.insert(own_spreads_.begin(), spreads);
  own_spreads_.resize(std::min(std::ssize(own_spreads_), kept_spreads));
}

/// A field that ended nearer to its old values than to each snapshot, if there is one. That counts
/// only if the jump was larger than its own change over an interval, which the last trial shows.
std::string ReplayTest::field_not_taken() const {
  const Trial& own = trials_.back();
  for (const auto& entry : own.bound_before) {
    const double change = std::max(distance(own.bound_before, own.bound_after, entry.first),
                                   single_round_off * std::sqrt(squared_norm(entry.second)));
    const auto stayed = [&](const Trial& trial) {
      return trial.snapshot < 0 ||
             (distance(trial.bound_before, trial.bound_written, entry.first) > 1.5 * change &&
              distance(trial.bound_before, trial.bound_after, entry.first) <
                  distance(trial.bound_written, trial.bound_after, entry.first));
    };
    if (std::ranges::all_of(trials_, stayed)) return entry.first;
  }
  return "";
}

/// A field that derives from the state, such as a pressure, ends both replays of a snapshot alike.
void ReplayTest::find_accumulating() {
  accumulating_.clear();
  if (trials_.size() < 2) return;
  const Trial &one = trials_[0], &other = trials_[1];
  // What a random solver's own state keeps of a difference is no memory.
  const double random =
      distance(one.result, other.result) / (distance(one.start, other.start) + 1e-300);
  for (const auto& entry : one.carried_before) {
    const double before = distance(one.carried_before, other.carried_before, entry.first);
    const double after = distance(one.carried_after, other.carried_after, entry.first);
    if (before > 0 && after > std::clamp(2 * random, remembered_share, 0.9) * before)
      accumulating_.push_back(entry.first);
  }
}

void ReplayTest::conclude(const Context& context) {
  const RecordedSeries& series = context.series;
  const double missed = miss(context), allowed = allowed_miss(context);
  // No rollback reaches such a solver, so it cannot go on. If the flow forgets its state within an
  // interval, ending near the old one is chance.
  if (const std::string name = field_not_taken();
      !name.empty() && !ever_passed_ && series.change() < series.fluctuation() &&
      missed > std::max(context.tolerance * change_of(series), 1.5 * own_spread())) {
    refuse("the solver did not take the state that was written into ", in_quotes(name),
           ", so the bound memory is not that state. Bind again whenever it swaps or replaces its "
           "arrays. If it must bind a copy, read that back in resume().");
  }
  if (missed > allowed) {
    fail(text("the defect is ", rounded(defect_), ", where ", rounded(allowed / change_of(series)),
              " would pass. Likely causes: other parameters than in the recording; a resume() that "
              "misses halos, derived fields or a scheme's history; state that is not bound; a "
              "forcing without its period or with another origin of time"));
  } else if (trials_[0].imbalance > context.largest_imbalance) {
    fail("a total that the recording conserves, such as a mass or a flow rate, is another here");
  } else {
    find_accumulating();
    drift_ = std::max(missed - own_spread(), 0.0);
    passed_ = ever_passed_ = true;
    leapt_since_ = failures_ = 0;
    trials_.clear();
  }
}

void ReplayTest::abort(std::string_view why) {
  running_ = false;
  fail(why);
}

void ReplayTest::fail(std::string_view why) {
  failure_ = why;
  wait_ = first_wait << std::min(failures_++, most_doublings);
  passed_ = false;
  trials_.clear();
}

}  // namespace podleap
