#include "leap/policy.hpp"

#include <algorithm>
#include <utility>

namespace podleap {
namespace {

constexpr int most_caution = 5;
constexpr Index worthwhile_trajectory = 50;
/// A state that follows a trajectory needs less time to prove itself than one drawn at random.
constexpr Index trajectory_dns = 4, statistics_dns = 8;
/// In DNS stretches: how long a flow is watched after news, and how long a model may fail to leap.
constexpr Index watch = 4, patience = 16;
/// In samples. Growth that takes longer than this to rise above the noise goes unseen.
constexpr Index growth_memory = 256;

bool should_follow_trajectory(const Settings& settings, const Calibration& calibration) {
  if (settings.aim != Aim::automatic) return settings.aim == Aim::trajectory;
  // It is the stronger promise, so prefer it wherever it saves tenfold, or the other little more.
  return calibration.trajectory_snapshots > 0 &&
         calibration.trajectory_snapshots >=
             std::min(worthwhile_trajectory, calibration.statistics_snapshots / 4);
}

}  // namespace

Schedule::Schedule(const Settings& settings, const Calibration& calibration)
    : fixed(settings.leap_snapshots.has_value()),
      follows_trajectory(should_follow_trajectory(settings, calibration)),
      dns_snapshots(
          settings.dns_snapshots.value_or(follows_trajectory ? trajectory_dns : statistics_dns)) {
  const Index for_statistics = calibration.statistics_snapshots > 0 ? longest_calibrated_leap : 0;
  const Index calibrated = follows_trajectory ? calibration.trajectory_snapshots : for_statistics;
  meets_aim = calibrated > 0 || (fixed && settings.aim == Aim::none);
  leap_snapshots =
      meets_aim ? settings.leap_snapshots.value_or(std::min(settings.longest_leap, calibrated)) : 0;
}

void GrowthWatch::observe(double residual, double noise, Index shortest_wait) {
  wait = std::max<Index>(wait - 1, 0);
  ++age;
  decay_wait = residual > noise ? std::max<Index>(decay_wait - 1, 0) : 0;
  if (lowest < 0 || residual < 0.8 * lowest) {
    if (lowest >= 0 && residual > noise) decay_wait = watch * shortest_wait;
    lowest = residual;
  }
  highest = std::max(highest, residual);
  const bool grown = reference >= 0 && residual > reference + noise;
  // It has stopped once it does not grow by as much again in twice the time.
  if (grown) wait = std::max(2 * age, shortest_wait);
  if (grown || reference < 0 || age >= growth_memory) {
    reference = std::exchange(highest, 0);
    age = 0;
  }
}

void Policy::decline(const Schedule& schedule) {
  caution = std::min(caution + 1, most_caution);
  wait = schedule.dns_snapshots << (caution - 1);
}

bool Policy::trusts(const Schedule& schedule, Index window) const {
  return schedule.leap_snapshots > 0 && since_commit <= window + patience * schedule.dns_snapshots;
}

Decision Policy::observe(const Schedule& schedule, Finding finding, Index missing, Index room) {
  const Index dns = schedule.dns_snapshots;
  if (!started) {
    started = true;
    caution = schedule.fixed ? 0 : 1;
    wait = dns;
  }
  ++since_commit;

  if (on_probation()) {
    if (finding == Finding::fault) {
      probation_left = 0;
      decline(schedule);
      return {.kind = EventKind::rollback};
    }
    if (finding == Finding::news) {
      probation_left = since_commit = 0;
      wait = watch * dns;
      return {.kind = EventKind::commit};
    }
    if (--probation_left > 0) return {.kind = EventKind::observe, .reason = {"on_probation"}};
    caution = std::max(caution - 1, 0);
    wait = since_commit = 0;
    return {.kind = EventKind::commit, .reason = {"plausible"}};
  }

  wait = finding == Finding::familiar ? std::max<Index>(wait - 1, 0) : std::max(wait, watch * dns);
  const Index probation = dns - 1 + caution * dns / 2;
  const Index snapshots =
      std::min(std::max<Index>(schedule.leap_snapshots >> caution, 1), room - probation);
  if (!schedule.meets_aim) return {.reason = {"aim_not_met"}};
  if (schedule.leap_snapshots == 0) return {.reason = {"plain_dns"}};
  if (missing > 0) return {.reason = {"filling_window"}};
  if (wait > 0) return {.reason = {"watching"}};
  if (snapshots < 1) return {.reason = {"near_end"}};
  const Code aim = schedule.follows_trajectory ? Code("trajectory") : Code("statistics");
  return {.kind = EventKind::leap,
          .reason = schedule.fixed ? Code("fixed_schedule") : aim,
          .snapshots = snapshots,
          .probation = probation};
}

}  // namespace podleap
