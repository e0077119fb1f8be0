import warnings

import numpy as np
import pytest
import torch

import podleap
from podleap.hybrid import read_log
from ranks import message_of, on_ranks
from toy import INTERVAL, Toy, exact


@pytest.mark.parametrize("engine", ["native", "torchscript"])
def test_leaps_follow_the_exact_solution_and_end_in_time(toy_model, engine):
    toy, events = Toy(), []
    coupler = toy.couple(toy_model, engine)
    while toy.time < 200 - 1e-9:
        events.append(toy.sample(coupler, until=200))
        np.testing.assert_allclose(toy.state, exact(toy.time), atol=2e-3)
    kinds = [event.kind for event in events if event.kind != "observe" and not event.replay]
    assert kinds == ["leap", "commit"] * (len(kinds) // 2)
    assert len(events) < 60
    assert toy.time == pytest.approx(200)
    assert np.isnan(toy.padded).sum() == toy.padded.size - toy.state.size


def test_a_fixed_schedule_is_kept(toy_model):
    toy = Toy()
    coupler = toy.couple(toy_model, dns_snapshots=8, leap_snapshots=72)
    first = toy.run_to("leap", coupler)
    cycle = [toy.sample(coupler) for _ in range(8)]
    assert [event.kind for event in cycle] == ["observe"] * 6 + ["commit", "leap"]
    assert [event.on_probation for event in cycle] == [True] * 6 + [False, True]
    assert first.time - first.start == pytest.approx(72 * INTERVAL)
    assert cycle[-1].start - first.start == pytest.approx(80 * INTERVAL)
    assert first.coefficients.shape == (73, coupler.modes)


def test_fields_at_covers_the_last_leap(toy_model):
    toy = Toy()
    coupler = toy.couple(toy_model)
    event, out = toy.run_to("leap", coupler), np.zeros((5, 6, 4), np.float32)
    for time in (event.start, event.start + 1.37, event.time - 0.2, event.time):
        coupler.fields_at(time, dict(zip(("u", "v", "xx", "xy", "yy"), out, strict=True)))
        np.testing.assert_allclose(out, exact(time), atol=1e-2)
    for time, outputs, message in [
        (event.time + 1, {"u": out[0]}, "outside the last leap"),
        (event.time, {"p": out[0]}, 'output "p" is neither'),
        (event.time, {"u": out[0, 1:]}, "same extents"),
        (event.time, {"xx": out[0]}, "all 3 components"),
    ]:
        assert message in message_of(
            lambda time=time, outputs=outputs: coupler.fields_at(time, outputs)
        )


def spoil_a_leap(comm, model, how, log):
    toy = Toy(comm)
    coupler = toy.couple(model, log=log)
    pressure = np.random.default_rng(0).normal(size=(3 + (comm.rank if comm else 0), 2))
    coupler.carry("p", pressure)
    leap = None
    while not (coupler.on_probation and not leap.replay):
        toy.step(INTERVAL) if coupler.limit_step(toy.time, 1) else None
        before = toy.padded.tobytes(), toy.steps.tobytes(), pressure.tobytes()
        leap = coupler.advance(toy.time)
        toy.time = leap.time
    toy.sample(coupler)
    pressure += 1
    if comm is None or comm.rank == comm.size - 1:
        if how == "reject":
            coupler.reject()
        elif how == "no step":
            coupler.limit_step(toy.time, np.nan)
        else:
            toy.state[0, 0, 0] = {"nan": np.nan, "huge": 1e25, "implausible": 4}[how]
    event = coupler.advance(toy.time + 0.01) if how == "reject" else toy.sample(coupler)
    assert (event.kind, event.overwritten, event.on_probation, event.time) == (
        "rollback",
        True,
        False,
        leap.start,
    )
    assert before == (toy.padded.tobytes(), toy.steps.tobytes(), pressure.tobytes())
    toy.time = event.time
    shorter = toy.run_to("leap", coupler)
    # Half of a limit that each replay measures anew.
    assert shorter.time - shorter.start <= 0.6 * (leap.time - leap.start)
    toy.run_to("commit", coupler)
    np.testing.assert_allclose(toy.state, exact(toy.time)[:, toy.rows], atol=2e-3)
    return event.reason


SETBACKS = {
    "reject": "rejected",
    "no step": "rejected",
    "nan": "blown up",
    "huge": "left the forecast",
    "implausible": "left the forecast",
}


def spoil_leaps(comm, model, folder):
    return [spoil_a_leap(comm, model, how, folder / f"{how}.jsonl") for how in SETBACKS]


@pytest.mark.parametrize("count", [1, 3])
def test_a_rollback_restores_every_bit_and_leaves_no_trace(toy_model, count, tmp_path):
    model = podleap.load(toy_model)
    for reasons in on_ranks(count, spoil_leaps, toy_model, tmp_path):
        assert all(
            wanted in reason for wanted, reason in zip(SETBACKS.values(), reasons, strict=True)
        )
    for how in SETBACKS:
        log = read_log(tmp_path / f"{how}.jsonl")
        np.testing.assert_allclose(np.diff(log.times), INTERVAL)
        truth = model.project(
            dict(
                zip(
                    model.layout,
                    np.array([exact(time) for time in log.times]).swapaxes(0, 1),
                    strict=True,
                )
            )
        )
        np.testing.assert_allclose(log.coefficients, truth, atol=2e-3)
        assert 0 < log.rom.sum() < len(log.rom)


class Faulty(torch.nn.Module):
    def __init__(self, factor: float):
        super().__init__()
        self.factor = factor

    def forward(self, x):
        return self.factor * x[:, -1:]


@pytest.mark.parametrize(
    "factor", [np.nan, 1.05, 30.0, 0.8, 0.0], ids=["NaN", "grows", "explodes", "decays", "mean"]
)
def test_a_faulty_forecaster_never_corrupts_a_run(toy_recording, factor, tmp_path):
    with warnings.catch_warnings(action="ignore"):
        torch.jit.script(Faulty(factor)).save(tmp_path / "faulty.pt")
    model = podleap.fit(toy_recording, forecaster=tmp_path / "faulty.pt", window=2)
    fixed = {"leap_snapshots": 72}
    forced = fixed | {"aim": "none", "noise": False}
    for settings in ({}, fixed, forced):
        toy = Toy()
        run = podleap.run_hybrid(toy, model, 150, settings=settings)
        assert run.rom.count == 0, run.summary
        assert not run.events[-1]["trusted"]
        np.testing.assert_allclose(toy.state, exact(150), atol=1e-9)


def test_a_model_does_not_leap_on_another_flow(toy_model):
    run = podleap.run_hybrid(Toy(amplitude=1.6), toy_model, 100)
    assert run.summary["events"]["leap"] == 0
    assert "unlike the training data" in run.events[-1]["reason"]


def test_the_clock_leaves_no_sliver_and_misses_no_sample(toy_model):
    coupler = Toy().couple(toy_model)
    assert coupler.limit_step(0, 0.249) == pytest.approx(0.5 / 3)
    assert not coupler.due(0.3)
    assert "no sample is due" in message_of(lambda: coupler.advance(0.3))
    assert coupler.due(0.5 + 1e-9)
    assert "was missed" in message_of(lambda: coupler.due(0.6))
    coupler = Toy().couple(toy_model)
    coupler.reject()
    assert "no leap is on probation" in message_of(lambda: coupler.advance(0))


@pytest.mark.parametrize(("growth", "first"), [(1.02, 0.01), (1.02, 0.0013), (1.1, 0.01)])
def test_a_controller_that_grows_the_last_step_reaches_its_limit(growth, first, tmp_path):
    recorder = podleap.Recorder(tmp_path / "run", interval=1, start=0)
    recorder.bind("q", np.ones(2))
    time, steps = 0.0, [first]
    while time < 50 - 1e-9:
        wanted = min(growth * steps[-1], 0.031)
        steps.append(recorder.limit_step(time, wanted))
        assert 0.7 * wanted < steps[-1] <= wanted * (1 + 1e-6)
        recorder.record(time := time + steps[-1])
    assert recorder.snapshots == 50
    assert np.mean(steps[-500:]) > 0.95 * 0.031
