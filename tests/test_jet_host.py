"""The reference jet as a host: recording, leaping and blowing up."""

import numpy as np
import pytest

import podleap
from jets import JET, SMALL, arrays_of
from podleap.jet import Jet
from ranks import on_ranks


class Sabotaged(Jet):
    """Blows up in the first step after `when`, once."""

    when = np.inf

    def step(self, dt):
        if self.time > self.when:
            self.state["xx"][12, 10, 3], self.when = 800, np.inf
        super().step(dt)


def test_a_blow_up_names_the_checkpoint_from_which_a_shorter_step_resumes(tmp_path):
    jet, options = (
        Sabotaged(SMALL),
        {"interval": 1, "snapshots": 5, "checkpoint": tmp_path / "last"},
    )
    jet.when = 2.5
    with pytest.raises(podleap.BlowUp, match=r"t = 2.56.*checkpoint is .*last, at t = 1\."):
        podleap.record(jet, tmp_path / "run", notes=jet.identity, **options)
    again = Jet(SMALL.changed(time={"step": 0.02}))
    podleap.record(again, tmp_path / "run", notes=again.identity, resume=True, **options)
    assert podleap.open_snapshots(tmp_path / "run").times.tolist() == [1, 2, 3, 4, 5]


def test_a_blow_up_on_probation_is_rolled_back(tmp_path):
    podleap.record(Jet(SMALL), tmp_path / "run", interval=1, snapshots=60)
    model = podleap.fit(tmp_path / "run", 10, "linear", window=2)
    jet, plain, kinds = Sabotaged(SMALL), Jet(SMALL), []

    def sabotage(event, coupler):
        if event.replay:
            return
        kinds.append(event.kind)
        if event.kind == "leap":
            jet.when = event.time
        if event.kind == "rollback":
            coupler.set("leap_snapshots", 0)

    settings = {"leap_snapshots": 3, "dns_snapshots": 6, "aim": "none", "noise": False}
    podleap.run_hybrid(jet, model, 45, settings=settings, on_event=sabotage)
    plain.run_until(45)
    assert kinds[kinds.index("leap") + 1] == "rollback"
    for name, values in plain.state.items():
        np.testing.assert_allclose(jet.state[name], values, atol=1e-8)


def leap_once(comm, model):
    jet, changes = Jet(JET.changed(time={"precision": "float64", "interval": 1}), comm), []
    coupler = podleap.Coupler(model, comm)
    for key, value in {
        "leap_snapshots": 3,
        "dns_snapshots": 6,
        "aim": "none",
        "noise": False,
        "replay": False,
    }.items():
        coupler.set(key, value)
    for field in jet.fields():
        field.bind_to(coupler)
    for time in range(1, 40):
        jet.run_until(time)
        if (event := coupler.advance(time)).kind == "leap":
            changes.append(jet.resume())
            return event.coefficients, changes[0], arrays_of(jet)
    raise AssertionError(event.reason)


def fit_jet(comm, folder):
    podleap.record(Jet(JET, comm), folder / "recording", interval=1, snapshots=60, progress=False)
    podleap.fit(folder / "recording", 10, "linear", window=2, output=folder / "model", comm=comm)


def test_a_model_from_two_ranks_leaps_alike_on_any(tmp_path):
    on_ranks(2, fit_jet, tmp_path)
    serial = podleap.fit(tmp_path / "recording", 10, "linear", window=2)
    np.testing.assert_allclose(
        podleap.load(tmp_path / "model").array("coefficients"),
        serial.array("coefficients"),
        atol=1e-5,
    )
    coefficients, change, whole = leap_once(Jet(JET).comm, tmp_path / "model")
    assert change < 1e-5
    for count in (2, 3):
        results = on_ranks(count, leap_once, tmp_path / "model")
        np.testing.assert_allclose(results[-1][0], coefficients, atol=1e-5)
        for expected, *parts in zip(whole, *(result[2] for result in results), strict=True):
            np.testing.assert_allclose(np.concatenate(parts), expected, atol=2e-3)
