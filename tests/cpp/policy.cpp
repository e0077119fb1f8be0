// The leap policy on its own: one letter per sample.

#include "coupling/policy.hpp"

#include <string>
#include <vector>

#include "check.hpp"

using namespace podleap;

namespace {

struct Run {
  std::string letters;
  std::vector<Index> leaps;
  Policy policy;
};

/// `states` has a dot for each plausible sample and an x for each other.
Run play(const Schedule& schedule, const std::string& states, Index room = 100000) {
  Run run;
  for (const char state : states) {
    const Plan plan = run.policy.observe(schedule, state == '.', 0, --room);
    run.letters += plan.kind == EventKind::observe ? '.' : name_of(plan.kind)[0];
    if (plan.kind != EventKind::leap) continue;
    run.policy.leap(plan);
    run.leaps.push_back(plan.snapshots);
    room -= plan.snapshots;
  }
  return run;
}

}  // namespace

int main() {
  Settings fixed;
  fixed.aim = Aim::none;
  fixed.dns_snapshots = 4;
  fixed.leap_snapshots = 40;
  CHECK(play({fixed, {}}, "............").letters == "...l..cl..cl");

  const Run setback = play({fixed, {}}, ".....x..............");
  CHECK(setback.letters == "...l.r...l....cl..cl");
  CHECK((setback.leaps == std::vector<Index>{40, 20, 40, 40}));

  // Probation must end with the run.
  CHECK((play({fixed, {}}, "...........", 60).leaps == std::vector<Index>{40, 9}));

  const Calibration chaotic{.statistics_snapshots = 100};
  const Run calibrated = play({{}, chaotic}, std::string(45, '.'));
  CHECK(calibrated.letters.find('l') == 31);
  CHECK((calibrated.leaps == std::vector<Index>{50, 100}));
  CHECK(play({{}, chaotic}, std::string(20, '.') + 'x' + std::string(40, '.')).letters.find('l') ==
        52);
  CHECK(!play({{}, chaotic}, std::string(200, 'x')).policy.trusts({{}, chaotic}, 16));

  fixed.aim = Aim::automatic;
  CHECK(play({fixed, {}}, std::string(99, '.')).leaps.empty());

  Settings exacting;
  exacting.aim = Aim::trajectory;
  CHECK(play({exacting, chaotic}, std::string(99, '.')).leaps.empty());
  CHECK(play({{}, {}}, std::string(99, '.')).leaps.empty());
  CHECK(Schedule({}, {.trajectory_snapshots = 30, .statistics_snapshots = 100}).follows_trajectory);
  CHECK(!Schedule({}, {.trajectory_snapshots = 5, .statistics_snapshots = 100}).follows_trajectory);
  return failures;
}
