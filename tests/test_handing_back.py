"""A leap erases nothing that the solver has found, and does not feed on its own errors."""

import copy

import numpy as np
import pytest

import podleap
from flows import Cycle, Pulse, Solver, VanDerPol


@pytest.mark.parametrize("settings", [{}, {"aim": "statistics"}, {"compact_modes": True}])
def test_what_the_modes_miss_and_is_still_is_kept(cycle_model, settings):
    run = podleap.run_hybrid(flow := Cycle(slow=0.02), cycle_model, 3000, settings=settings)
    assert run.leapt.mean() > 0.9
    assert flow.slow == pytest.approx(0.02, rel=1e-2)


@pytest.mark.parametrize(
    ("slow", "rate"),
    [(1e-3, lambda slow: 2e-3 * slow * (1 - slow**2)), (0, lambda slow: 1e-5 * (1 - slow))],
    ids=["instability", "forcing"],
)
def test_leaps_wait_while_it_grows(cycle_model, slow, rate):
    run = podleap.run_hybrid(flow := Cycle(slow=slow, slow_rate=rate), cycle_model, 2500)
    assert flow.slow == pytest.approx(Cycle(slow=slow, slow_rate=rate).run_until(2500).slow, 1e-3)
    assert "something grows that the modes do not hold" in run.summary["reasons"]


def test_the_last_of_a_transient_is_not_frozen(cycle_model):
    flow = Cycle(slow=0.02, slow_rate=lambda slow: -0.1 * slow)
    assert podleap.run_hybrid(flow, cycle_model, 3000).leapt.mean() > 0.9
    assert abs(flow.slow) < 1e-5


def test_leaps_go_on_once_it_has_stopped_growing(cycle_model):
    flow = Cycle(slow_rate=lambda slow: 0.1 * (0.03 - slow))
    assert podleap.run_hybrid(flow, cycle_model, 3000).leapt.mean() > 0.9
    assert flow.slow == pytest.approx(0.03, rel=1e-3)


@pytest.mark.parametrize(("width", "mass"), [(0.2, 1), (0.08, 1), (0.08, 1.01), (0.5, 1.04)])
def test_a_concentration_keeps_its_sign_and_its_mass(width, mass, tmp_path):
    flow = Pulse(width)
    model, lows = flow.fit(tmp_path), []
    flow.q *= mass
    total = flow.q.sum()

    def note(event, _):
        if event.kind == "leap" and not event.replay:
            lows.append(flow.q.min())

    podleap.run_hybrid(flow, model, 4000, on_event=note)
    assert len(lows) > 5
    assert min(lows) >= 0
    assert flow.q.sum() == pytest.approx(total, rel=1e-6)


def test_a_flow_with_another_mass_is_not_leapt(tmp_path):
    flow = Pulse(0.08)
    model = flow.fit(tmp_path)
    flow.q += 0.02
    run = podleap.run_hybrid(flow, model, 800)
    assert not run.leapt.any()
    assert "a total that the recording conserves" in run.events[-20]["reason"]


def test_a_limit_cycle_is_leapt_without_rollbacks(tmp_path):
    flow = VanDerPol()
    model = flow.fit(tmp_path, start=200)
    plain, end = copy.deepcopy(flow), flow.time + 1000
    run = podleap.run_hybrid(flow, model, end)
    assert run.leapt.mean() > 0.9
    assert run.summary["events"]["rollback"] == 0
    np.testing.assert_allclose(flow.q, plain.run_until(end).q, atol=0.1)


@pytest.mark.parametrize("with_model", [False, True])
def test_learning_runs_a_steady_flow_to_its_end(cycle_model, with_model, tmp_path):
    class Decaying(Solver):
        q = Cycle().q + 1

        def advance(self, dt):
            self.q = 1 + (self.q - 1) / 4

    flow, model = Decaying(), cycle_model if with_model else None
    options = {"learn": True, "interval": 0.5, "learn_snapshots": 100, "output": tmp_path}
    run = podleap.run_hybrid(flow, model, 180, **options)
    assert (flow.time, run.summary["snapshots"]["all"]) == (180, 360)
    assert "the flow is steady" in (run.events[-1]["reason"] if with_model else repr(run))
    assert len(list(tmp_path.glob("learnt/*"))) <= 1
