"""The replay test lets the recorded solver leap, and no other."""

import numpy as np
import pytest

import podleap
from flows import Cycle, Forced, Lorenz, Multistep
from ranks import on_ranks
from toy import Toy, exact


def last_decline(run):
    return [event["reason"] for event in run.events if event["kind"] == "decline"][-1]


def test_replays_come_first_and_leave_no_trace(cycle_model):
    flow, seen = Cycle(), []

    def watch(event, coupler):
        seen.append((event.kind, event.replay))
        if event.replay and event.kind == "leap":
            coupler.fields_at(event.time, {"q": np.empty(32)})
        elif event.replay:
            np.testing.assert_allclose(flow.q, Cycle().run_until(event.time).q, atol=1e-3)

    run = podleap.run_hybrid(flow, cycle_model, 2000, on_event=watch)
    decisions = [one for one in seen if one[0] != "observe"]
    assert decisions[:9] == [("leap", True), ("rollback", True)] * 4 + [("leap", False)]
    assert 6 <= run.summary["replays"] <= 8
    assert run.summary["defect"] < 1e-5
    np.testing.assert_allclose(np.diff(run.times), 0.5)


@pytest.mark.parametrize("off", [0.01, -0.005])
def test_another_parameter_is_refused_with_its_defect(cycle_model, off):
    run = podleap.run_hybrid(flow := Cycle(1 + off), cycle_model, 1000)
    assert not run.leapt.any()
    assert run.summary["defect"] == pytest.approx(abs(off), rel=0.05)
    assert f"defect is {run.summary['defect']:.1e}" in last_decline(run)
    assert "other parameters" in last_decline(run)
    assert run.summary["replays"] <= 36
    assert np.array_equal(flow.q, Cycle(1 + off).run_until(1000).q)


def test_a_small_defect_bounds_a_leap_along_the_trajectory(cycle_model):
    run = podleap.run_hybrid(Cycle(1.001), cycle_model, 1000)
    lengths = [one["time"] - one["start"] for one in run.events if len(one["coefficients"]) > 1]
    assert 35 < max(lengths) <= 0.05 / 0.001 * 1.02


def test_a_change_in_mid_run_ends_the_leaps(cycle_model):
    flow = Cycle()

    def change(event, _):
        flow.frequency = 1.004 if event.time > 1000 else 1

    run = podleap.run_hybrid(flow, cycle_model, 5000, on_event=change)
    assert 900 < run.times[run.leapt].max() < 2000
    assert "replay test failed" in last_decline(run)


def test_a_random_solver_leaps_unless_it_is_another(tmp_path):
    model = Cycle(kick=0.02).fit(tmp_path, 2000)
    assert podleap.run_hybrid(Cycle(kick=0.02), model, 10_000).leapt.mean() > 0.9
    other = podleap.run_hybrid(Cycle(1.3, kick=0.02), model, 2000)
    assert not other.leapt.any()
    kinds = [event["kind"] for event in other.events if event["replay"]]
    assert kinds == ["leap", "rollback"] * (len(kinds) // 2)

    class CarriesItsGenerator(Cycle):
        draws = np.zeros(1)

        def fields(self):
            return [*super().fields(), podleap.Carried("draws", self.draws)]

        def advance(self, dt):
            self.draws += 1
            self.rng = np.random.default_rng(int(self.draws[0]))
            super().advance(dt)

    flow = CarriesItsGenerator(kick=0.02)
    assert podleap.run_hybrid(flow, model, 10_000, settings={"frozen": "draws"}).leapt.mean() > 0.9


def test_a_multistep_scheme_leaps_only_if_it_restarts(tmp_path):
    model = Multistep().fit(tmp_path, start=50)
    run = podleap.run_hybrid(Multistep(), model, 1000)
    assert run.summary["defect"] > 1e-3
    assert run.leapt.mean() > 0.8

    class Forgetful(Multistep):
        def resume(self):
            pass

    run = podleap.run_hybrid(Forgetful(), model, 1000)
    assert not run.leapt.any()
    assert "a scheme's history" in last_decline(run)


def test_stale_state_is_not_taken_for_chance(tmp_path):
    """On a fast flow its own spread is half of what it misses, as a random solver's may be."""

    class Stale(Cycle):
        halo = None

        def advance(self, dt):
            self.q += 0.02 * ((self.q if self.halo is None else self.halo) - self.q)
            super().advance(dt)
            self.halo = self.q.copy()

    run = podleap.run_hybrid(Stale(2.3), Stale(2.3).fit(tmp_path), 1000)
    assert not run.leapt.any()
    assert "misses halos" in last_decline(run)


@pytest.mark.parametrize(("period", "told"), [(7.0, True), (7.3777, True), (7.0, False)])
def test_a_forced_flow_replays_at_its_recorded_phase(period, told, tmp_path):
    model = Forced(period).fit(tmp_path, start=30, period=period if told else None)
    run = podleap.run_hybrid(flow := Forced(period), model, 1500)
    assert run.leapt.mean() > 0.9
    np.testing.assert_allclose(flow.q, Forced(period).run_until(1500).q, atol=2e-3)


def test_news_is_kept_and_stops_the_leaps(tmp_path):
    model, flow, kinds = Lorenz().fit(tmp_path, 2000, 10), Lorenz(1).run_until(10), []

    def kick_once(event, _):
        kinds.append("replay" if event.replay else event.kind)
        if kinds[-1] == "leap" and kinds.count("leap") == 1:
            flow.q[2] += 80

    run = podleap.run_hybrid(flow, model, 200, on_event=kick_once)
    after = kinds.index("leap") + 1
    assert kinds[after : after + 32] == ["commit"] + ["observe"] * 31
    assert "unlike the training data" in run.events[after]["reason"]
    assert run.fields()["q"][:, 2].max() > 70
    assert kinds.count("leap") > 1


def stop_in_a_replay(comm, model, path):
    toy = Toy(comm)
    coupler, checkpoint = toy.couple(model), toy.bind(podleap.Checkpoint(path, comm))
    if checkpoint.exists:
        toy.time = checkpoint.restore(coupler)
    else:
        replays = 0
        while replays < 3:
            replays += toy.sample(coupler).replay
        checkpoint.save(toy.time, coupler)
    assert coupler.on_probation
    leap = toy.run_to("leap", coupler)
    np.testing.assert_allclose(toy.state, exact(toy.time)[:, toy.rows], atol=2e-3)
    return leap.start, leap.time


def test_a_restart_in_a_replay_goes_on_alike_on_any_ranks(toy_model, tmp_path):
    unbroken, _ = on_ranks(2, stop_in_a_replay, toy_model, tmp_path / "checkpoint")
    assert on_ranks(3, stop_in_a_replay, toy_model, tmp_path / "checkpoint") == [unbroken] * 3


def test_a_polymer_that_is_not_bound_is_found(tmp_path):
    class Hiding(Cycle):
        """Its frequency depends on a stretch that lags behind the flow."""

        stretch = 0.0

        def step(self, dt):
            self.stretch += dt * (self.q[0] - self.stretch) / 3
            self.frequency = 1 + 0.5 * self.stretch
            super().step(dt)

    podleap.record(Hiding(), tmp_path / "recording", interval=0.5, snapshots=600)
    model = podleap.fit(tmp_path / "recording", forecaster="linear")
    run = podleap.run_hybrid(Hiding(), model, 600)
    assert not run.leapt.any()
    assert "replay test failed" in last_decline(run)
