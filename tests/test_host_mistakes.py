"""What solvers commonly get wrong. None of it may give a wrong result or lose one."""

import numpy as np
import pytest

import podleap
from ranks import message_of, on_ranks
from toy import INTERVAL, Toy, exact


class Copying(Toy):
    def fields(self):
        self.shown = Toy()
        self.shown.state[...] = self.state
        return self.shown.fields()


class Transforming(Copying):
    def resume(self):
        self.state[...] = self.shown.state


class PartlyCopying(Toy):
    def fields(self):
        u, v, *others = super().fields()
        return [u, podleap.Field("v", v.array.copy()), *others]


def test_one_copy_among_views_is_named(toy_model):
    assert 'written into "v"' in message_of(
        lambda: podleap.run_hybrid(PartlyCopying(), toy_model, 100)
    )


def test_fields_may_be_copies_only_if_resume_reads_them(toy_model, tmp_path):
    assert "did not take the state" in message_of(
        lambda: podleap.run_hybrid(Copying(), toy_model, 100)
    )
    run = podleap.run_hybrid(toy := Transforming(), toy_model, 100, output=tmp_path)
    assert run.leapt.sum() > 100
    np.testing.assert_allclose(toy.state, exact(100), atol=2e-3)
    assert "did not take the state" in message_of(
        lambda: podleap.run_hybrid(Copying(), toy_model, 100, output=tmp_path, resume=True)
    )


@pytest.mark.parametrize("aim", ["trajectory", "statistics"])
def test_a_solver_that_never_sees_a_leap_is_stopped(toy_model, aim):
    solver, bound, kinds = Toy(), Toy(), []
    coupler = bound.couple(toy_model, aim=aim, leap_snapshots=14)

    def run():
        for _ in range(120):
            bound.state[...] = solver.state
            event = coupler.advance(bound.time)
            kinds.append("replay" if event.replay else event.kind)
            solver.step(INTERVAL)
            bound.time = event.time + INTERVAL

    assert "the bound memory is not that state" in message_of(run)
    assert set(kinds) == {"observe", "replay"}


@pytest.mark.parametrize("modes", [1, 2, 3])
@pytest.mark.parametrize("memory", [0, 0.9])
def test_chance_never_stops_a_sound_solver(modes, memory):
    rng, state = np.random.default_rng(0), np.zeros(modes)

    def step():
        state[:] = memory * state + rng.normal(size=modes)
        return state.copy()

    data = podleap.open_snapshots(
        {"q": np.array([step() for _ in range(2000)])[..., None].repeat(2, 2)}, interval=1
    )
    coupler, field = podleap.Coupler(podleap.fit(data, modes, "linear")), np.zeros((modes, 2))
    for key, value in {"leap_snapshots": 30, "dns_snapshots": 2}.items():
        coupler.set(key, value)
    coupler.bind("q", field)
    time, leaps = 0, 0
    for _ in range(20_000):
        field[...] = step()[:, None]
        event = coupler.advance(time + 1)
        time, leaps, state[:] = (
            event.time,
            leaps + (event.kind == "leap" and not event.replay),
            field[:, 0],
        )
    assert leaps > 2000


def test_memory_that_the_solver_has_left_is_never_leapt(toy_model):
    coupler = Toy().couple(toy_model)
    events = [coupler.advance(INTERVAL * sample) for sample in range(80)]
    assert {event.kind for event in events} == {"observe"}
    assert "has replaced its arrays and must bind again" in events[-1].reason


def test_a_step_of_its_own_is_named(tmp_path):
    class Stubborn(Toy):
        def step(self, dt):
            super().step(0.3)

    with pytest.raises(podleap.Error, match=r"advanced by 0.6 in steps that add up to 0.5"):
        podleap.record(Stubborn(), tmp_path / "run", interval=INTERVAL, snapshots=3)


def test_a_forced_solver_must_be_told_the_time(toy_recording):
    model, toy = podleap.fit(toy_recording, 6, "linear", period=9), Toy()
    del toy.time
    assert "attribute `time`" in message_of(lambda: podleap.run_hybrid(toy, model, 50))


def on_one_rank_only(comm, model, folder):
    def fail_on_root(*_):
        if comm.rank == 0:
            raise podleap.Error("no such file")

    forgetful = Toy(comm)
    forgetful.comm = None
    return [
        message_of(lambda: podleap.record(forgetful, folder / "run", interval=1, snapshots=3)),
        message_of(lambda: podleap.run_hybrid(forgetful, model, 50)),
        message_of(lambda: podleap.run_hybrid(Toy(comm), model, 50, on_event=fail_on_root)),
    ]


def test_no_rank_is_left_waiting(toy_model, tmp_path):
    for recording, leaping, callback in on_ranks(2, on_one_rank_only, toy_model, tmp_path):
        assert "2 ranks, but no comm was given" in recording
        assert (leaping, callback) == (recording, "no such file")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"settings": {"sead": 1}}, 'no setting "sead"'),
        ({"fit_options": {"mode": 8}}, "fit has no option mode"),
        ({"fit_options": {"forecaster": "pod-xl"}}, "neither a file nor"),
        ({"resume": True}, "nothing to resume from"),
    ],
)
def test_mistakes_show_before_anything_is_learnt(options, message):
    toy = Toy()
    assert message in message_of(
        lambda: podleap.run_hybrid(toy, None, 900, interval=INTERVAL, **options)
    )
    assert toy.time == 0


def test_overwriting_waits_for_the_checks_and_spares_a_users_files(
    toy_model, waves_model, tmp_path
):
    def again(model=toy_model, until=50, **options):
        return message_of(
            lambda: podleap.run_hybrid(Toy(), model, until, output=tmp_path, **options)
        )

    assert again() == "no error"
    (tmp_path / "learnt").mkdir()
    (tmp_path / "learnt" / "notes.txt").write_text("mine")
    files = sorted(tmp_path.rglob("*"))
    assert "Ask to resume it" in again()
    assert "is already at 50" in again(until=20, resume=True)
    assert "no setting" in again(overwrite=True, settings={"sead": 1})
    assert "Is it the same grid" in again(waves_model, overwrite=True)
    assert sorted(tmp_path.rglob("*")) == files
    assert again(overwrite=True) == "no error"
    assert sorted(tmp_path.rglob("*")) == files
    (tmp_path / "checkpoint" / "restart.bin").touch()
    assert "restart.bin" in again(overwrite=True)


def test_mixed_up_polymer_components_are_named(tmp_path):
    xx, xy, yy = 2 + np.random.default_rng(0).random((3, 30, 8)) * 0.1 - [[[0]], [[1.5]], [[0]]]
    recorder = podleap.Recorder(tmp_path / "run", interval=1)
    recorder.bind_polymer("conformation", xx=xx[0], xy=yy[0], yy=xy[0])
    assert "not positive definite at 8 of 8 points" in message_of(lambda: recorder.record(0))
    data = podleap.open_snapshots({"xx": xx, "xy": xy, "yy": yy}, polymer="conformation:xx,yy,xy")
    assert "not positive definite at 128 of 128 points" in message_of(lambda: podleap.fit(data))


def test_resuming_a_recording_drops_only_what_differs(tmp_path):
    def record(samples, amplitude=1.0):
        toy = Toy()
        recorder = toy.bind(podleap.Recorder(tmp_path / "run", interval=1, start=0, resume=True))
        for time in samples:
            toy.state[...] = exact(time, amplitude)
            recorder.record(time)
        return len(podleap.open_snapshots(tmp_path / "run"))

    assert record(range(20)) == record(range(5)) == 20
    assert "drop all its 20 snapshots" in message_of(lambda: record(range(5), 1.1))
    with (tmp_path / "run" / "snapshots.npy").open("r+b") as file:
        file.seek(-4, 2)
        file.write(b"torn")
    assert record(range(15, 25)) == 25
    assert np.isfinite(podleap.open_snapshots(tmp_path / "run").read()).all()
    assert record(range(10, 12), 1.1) == 12


def test_a_restart_cuts_no_file_but_its_own_log(toy_model, tmp_path):
    toy, other = Toy(), tmp_path / "other.txt"
    coupler = toy.couple(toy_model, log=tmp_path / "log.jsonl")
    toy.sample(coupler)
    checkpoint = toy.bind(podleap.Checkpoint(tmp_path / "checkpoint"))
    checkpoint.save(toy.time, coupler)
    other.write_text("mine\n" * 1000)
    checkpoint.restore(coupler := toy.couple(toy_model, log=other))
    assert "is not the log of the run" in message_of(lambda: toy.sample(coupler))
    assert other.read_text() == "mine\n" * 1000
