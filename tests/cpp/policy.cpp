// The leap policy on its own: one letter per sample.

#include "leap/policy.hpp"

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

/// `states` has a dot for each familiar sample, an n for news and an x for a fault.
Run play(const Schedule& schedule, const std::string& states, Index room = 100000) {
  Run run;
  for (const char state : states) {
    const Finding finding = state == '.'   ? Finding::familiar
                            : state == 'n' ? Finding::news
                                           : Finding::fault;
    const Decision plan = run.policy.observe(schedule, finding, 0, --room);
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

  // News ends probation with a commit, and leaps wait until the flow is familiar again.
  CHECK(play({fixed, {}}, ".....n................").letters == "...l.c...............l");

  GrowthWatch growth;
  int first_noticed = 0, samples_growing = 0;
  for (int sample = 1; sample <= 300; ++sample) {
    growth.observe(5 + 0.125 * std::min(sample, 100), 1, 4);
    if (growth.is_growing() && first_noticed == 0) first_noticed = sample;
    if (growth.is_growing()) CHECK(++samples_growing + first_noticed == sample + 1);
  }
  CHECK(first_noticed == 10 && samples_growing == 108);

  // Probation must end with the run.
  CHECK((play({fixed, {}}, "...........", 60).leaps == std::vector<Index>{40, 9}));

  const Calibration chaotic{.statistics_snapshots = 100};
  const Run calibrated = play({{}, chaotic}, std::string(21, '.'));
  CHECK(calibrated.letters.find('l') == 7);
  CHECK((calibrated.leaps == std::vector<Index>{500, 1000}));
  CHECK(play({{}, chaotic}, std::string(5, '.') + 'x' + std::string(40, '.')).letters.find('l') ==
        37);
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
