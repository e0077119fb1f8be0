"""Results of a hybrid run: in memory, from its folder, and from a bare log."""

import shutil

import h5py
import numpy as np
import pytest

import podleap
from podleap.hybrid import read_log
from ranks import command, message_of, on_ranks
from toy import INTERVAL, Toy, exact

NAMES = ("u", "v", "Sxx", "Sxy", "Syy")


def truth(times):
    return dict(zip(NAMES, np.array([exact(time) for time in times]).swapaxes(0, 1), strict=True))


def check(run, times):
    expected = truth(times)
    for name, values in truth(run.times).items():
        np.testing.assert_allclose(run.fields()[name], values, atol=5e-3)
        np.testing.assert_allclose(run.mean[name], expected[name].mean(axis=0), atol=1e-3)
        np.testing.assert_allclose(run.rms[name], expected[name].std(axis=0), atol=1e-3)


def learn(comm, folder):
    run = podleap.run_hybrid(
        Toy(comm), None, 200, interval=INTERVAL, learn_snapshots=120, output=folder
    )
    check(run, INTERVAL * np.arange(1, 401))
    return repr(run)


def test_a_folder_opens_wherever_it_has_moved(tmp_path):
    printed, _ = on_ranks(2, learn, tmp_path / "run")
    moved = shutil.move(tmp_path / "run", tmp_path / "moved")
    check(podleap.load_run(moved), INTERVAL * np.arange(1, 401))
    assert command("info", moved).stdout.strip() == printed
    assert "400 snapshots took" in printed
    summary = podleap.report_run(moved, moved, streamwise=0, cross_stream=1)
    assert summary["statistics"]["hybrid run"]["snapshots"] == 400
    assert "already exists" in message_of(lambda: podleap.report_run(moved, moved))


def test_a_killed_run_opens_as_of_its_checkpoint(toy_model, tmp_path):
    def die(event, _):
        if event.time > 70:
            raise podleap.Error("killed")

    options = {"output": tmp_path, "checkpoint_every": 7, "settings": {"longest_leap": 10}}
    assert (
        message_of(lambda: podleap.run_hybrid(Toy(), toy_model, 200, on_event=die, **options))
        == "killed"
    )
    run = podleap.load_run(tmp_path)
    assert 50 < run.times[-1] < 70
    check(run, run.times)


@pytest.fixture
def log(toy_model, tmp_path):
    """Of two runs from the start, the second with a rollback."""
    for rejections, until in ((0, 150), (1, 100)):
        toy = Toy()
        coupler = toy.couple(toy_model, log=tmp_path / "log.jsonl")
        for _ in range(rejections):
            toy.run_to("leap", coupler, until)
            coupler.reject()
        while toy.time < until - 1e-9:
            toy.sample(coupler, until)
    return tmp_path / "log.jsonl"


def test_a_log_gives_its_last_run(log, toy_model, toy_recording):
    times = INTERVAL * np.arange(1, 201)
    np.testing.assert_allclose(read_log(log).times, times)
    check(podleap.load_run(log, toy_model), times)
    assert "name its model as well" in message_of(lambda: podleap.load_run(log))
    refitted = podleap.fit(podleap.open_snapshots(toy_recording, times="50:"))
    assert "another model" in message_of(lambda: podleap.load_run(log, refitted))


def test_a_log_is_reported_and_exported(log, toy_model, toy_recording, tmp_path):
    said = command("report", log, toy_model, "--reference", toy_recording, "-o", tmp_path).stdout
    assert "200 snapshots, up to t = 100" in said
    assert "1 were rolled back" in (tmp_path / "report.html").read_text()
    command("export", toy_model, log, "--conformation", "--times=::5", "-o", tmp_path / "run.h5")
    with h5py.File(tmp_path / "run.h5") as file:
        _, _, xx, xy, yy = truth(file["t"][()]).values()
        np.testing.assert_allclose(file["Cxx"], xx * xx + xy * xy, atol=2e-2)
        np.testing.assert_allclose(file["Cxy"], xy * (xx + yy), atol=2e-2)
        assert file["rms/u"].shape == (6, 4)
    stray = command("export", toy_model, toy_recording, "-o", tmp_path / "x.h5", check=False)
    assert "exported on its own" in stray.stderr
