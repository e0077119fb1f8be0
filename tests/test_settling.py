"""The aim "steady" must end where plain stepping does, and nowhere else."""

import numpy as np
import pytest

import podleap
from podleap.jet import Jet, load_case
from ranks import command, message_of, on_ranks
from steady_flows import RATES, System, oscillator, saddle, two_wells

KOLMOGOROV = """
[flow]
kind = "kolmogorov"
reynolds = 4
weissenberg = 1
viscosity_ratio = 0.5
[grid]
length = 12.566370614
height = 6.283185307
x_cells = 32
y_cells = 16
[time]
interval = 1
spin_up = 0
precision = "float64"
"""


def relaxing(**options):
    """Its steady state is x = 1."""
    return System(lambda x: RATES * (1 - x) * (1 + 0.2 * x.mean()), 0 * RATES, dt=1, **options)


@pytest.mark.parametrize("tolerance", [1e-3, 1e-6, 1e-10])
def test_it_ends_within_the_tolerance_sooner(tolerance):
    run = podleap.settle(flow := relaxing(points=5000), 1, tolerance)
    assert run.settled
    assert np.linalg.norm(flow.x - 1) < tolerance * np.linalg.norm(flow.x)
    plain, steps = relaxing(), 0
    while np.linalg.norm(plain.x - 1) > tolerance * np.linalg.norm(plain.x):
        plain.step(1)
        steps += 1
    assert run.steps < steps / 3
    assert repr(run).startswith("Settled at t =")


@pytest.mark.parametrize(("seed", "growth"), [(1e-3, 0.02), (-1e-8, 0.02), (1e-11, 0.05)])
def test_it_leaves_a_saddle_on_the_side_on_which_stepping_does(seed, growth):
    flow = saddle(seed, growth, dt=1)
    assert podleap.settle(flow, 1).settled
    np.testing.assert_allclose(flow.x, [np.sign(seed), *[1.3] * 20], atol=1e-6)


@pytest.mark.parametrize("start", [1.8, 2.3, 2.6])
def test_it_stays_in_the_well_in_which_stepping_does(start):
    flow = two_wells(start, 0.1, mean=10)
    assert podleap.settle(flow, 0.5).settled
    np.testing.assert_allclose(flow.x, two_wells(start, 0.1).stepped(400).x, atol=1e-5)


@pytest.mark.parametrize(("start", "subcritical"), [(1.4, True), (0.55, True), (0.01, False)])
def test_a_limit_cycle_is_not_cut_through(start, subcritical):
    run = podleap.settle(flow := oscillator([start, 0, 5], subcritical, mean=3), 0.5, until=400)
    assert not run.settled
    assert np.hypot(*flow.x[:2]) == pytest.approx(1, abs=1e-3)
    assert "No steady state by t = 400: the flow oscillates" in repr(run)


def test_a_slow_drift_is_not_steady():
    drifting = System(lambda x: np.array([1 - x[0], 1e-7]), [0, 1], dt=1)
    assert not podleap.settle(drifting, 1, until=300).settled


def test_a_leap_that_does_harm_is_undone_bit_for_bit():
    flow, states, kinds = relaxing(), {}, []
    step = flow.step

    def spoil(dt):
        step(dt)
        states.setdefault(flow.time, flow.q.copy())
        if kinds[-1:] == ["leap"] and kinds.count("leap") < 3:
            flow.q += np.nan if kinds.count("leap") == 1 else 1

    def watch(event, _):
        kinds.append(event.kind)
        assert event.kind != "leap" or event.time == event.start
        if event.kind == "rollback" and kinds.count("rollback") == 1:
            assert np.array_equal(flow.q, states[event.time])

    flow.step = spoil
    assert podleap.settle(flow, 1, on_event=watch).events["rollback"] >= 2
    np.testing.assert_allclose(flow.x, 1, atol=1e-6)


def test_a_concentration_stays_positive_and_keeps_its_total():
    def rate(c):
        flux = np.append(0.2 * c[:-1] * (1 + c[:-1]) - 0.02 * c[1:], 0)
        return np.roll(flux, 1) - flux

    flow = System(rate, np.full(12, 0.1), dt=0.5)

    def watch(event, _):
        assert flow.q.min() >= 0
        assert flow.q.sum() == pytest.approx(1.2, abs=1e-12)

    assert podleap.settle(flow, 1, on_event=watch).events["commit"] > 3
    np.testing.assert_allclose(
        flow.q, System(rate, np.full(12, 0.1), dt=0.5).stepped(500).q, atol=1e-6
    )


def test_float32_settles_only_as_far_as_it_can_show():
    flow = relaxing(dtype="f4", points=300)
    assert podleap.settle(flow, 1, 1e-3).settled
    np.testing.assert_allclose(flow.x, 1, atol=2e-3)
    noisy, rng = relaxing(dtype="f4", points=300), np.random.default_rng(0)
    noisy.rate = lambda x: RATES * (1 - x) + 3e-7 * rng.normal(size=20)
    run = podleap.settle(noisy, 1, 1e-7)
    assert (run.settled, run.time < 1000) == (False, True)
    assert "hold the fields in float64" in run.reason


def steady_coupler(flow):
    coupler = podleap.Coupler(None, flow.comm)
    coupler.set("interval", 1)
    coupler.set("aim", "steady")
    flow.fields()[0].bind_to(coupler)
    return coupler


def sample(flow, coupler):
    flow.step(1)
    flow.time = (event := coupler.advance(flow.time)).time
    return event


def test_a_host_that_goes_on_settles_again_after_a_change():
    coupler = steady_coupler(flow := relaxing())
    for target in (1, 1.2):
        flow.rate = lambda x, target=target: RATES * (target - x)
        kinds = [sample(flow, coupler).kind for _ in range(100)]
        assert (kinds[0], set(kinds[-20:])) == ("observe", {"settled"})
        np.testing.assert_allclose(flow.x, target, atol=1e-6)


def test_memory_that_the_solver_has_left_is_never_settled():
    coupler = steady_coupler(flow := relaxing())
    for _ in range(5):
        sample(flow, coupler)
    flow.q = flow.q.copy()
    assert {sample(flow, coupler).code for _ in range(50)} == {"unchanged"}


def interrupted(comm, path, stop):
    """Without `stop` it goes on from the checkpoint."""
    coupler = steady_coupler(flow := relaxing(points=3000, comm=comm))
    flow.fields()[0].bind_to(checkpoint := podleap.Checkpoint(path, comm))
    if not stop:
        flow.time = checkpoint.restore(coupler)
    while (event := sample(flow, coupler)).kind != "settled":
        if stop and event.kind == "leap" and event.time > stop and not checkpoint.exists:
            checkpoint.save(flow.time, coupler)
    return flow.time, flow.x


def test_a_restart_repeats_bit_for_bit_and_ranks_agree(tmp_path):
    end, state = on_ranks(2, interrupted, tmp_path / "checkpoint", 15)[0]
    for count in (1, 2, 3):
        time, found = on_ranks(count, interrupted, tmp_path / "checkpoint", None)[0]
        assert time == end or count != 2
        np.testing.assert_allclose(found, state, rtol=0, atol=0 if count == 2 else 1e-7)


def test_the_command_reaches_the_viscoelastic_state_that_stepping_does(tmp_path):
    (case := tmp_path / "case.toml").write_text(KOLMOGOROV)
    arguments = "settle", case, "-o", tmp_path / "steady"
    assert "No steady state by t = 20" in command(*arguments, "--until=20", ranks=2).stdout
    assert "already exists" in command(*arguments, check=False).stderr
    said = command(*arguments, "--resume", ranks=2).stdout
    assert int(said.split(" intervals")[0].split()[-1]) < 90  # Stepping takes 216.
    (jet := Jet(load_case(case))).run_until(330)
    found = podleap.open_snapshots(tmp_path / "steady").fields([0])
    np.testing.assert_allclose(found["v"][0], jet.state["v"][..., 0], atol=1e-6)
    assert np.abs(found["v"]).max() > 0.1  # The laminar flow is steady too, but unstable.
    case.write_text(KOLMOGOROV.replace("weissenberg = 1", "weissenberg = 1.05"))
    assert "Settled" in command("settle", case, "--from", tmp_path / "steady").stdout


def test_mistakes_are_named():
    flow = relaxing()
    flow.fields()[0].bind_to(coupler := podleap.Coupler(None))
    assert 'needs the setting "interval"' in message_of(lambda: coupler.due(0))
    assert "must be a positive number" in message_of(lambda: podleap.settle(flow, 1, 0))
    assert "must lie after" in message_of(lambda: podleap.settle(flow, 1, until=-1))
    assert "Call settle" in message_of(
        lambda: podleap.run_hybrid(flow, None, 9, interval=1, settings={"aim": "steady"})
    )
    assert podleap.settle(System(lambda x: 0 * x, [1.0]), 1).settled
