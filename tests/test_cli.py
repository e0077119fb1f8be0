import json
import sys

import h5py
import numpy as np
import pytest
from typer.testing import CliRunner

import podleap
from jets import PULSED
from podleap.cli import app
from podleap.fitting import study
from ranks import command, run
from toy import noisy_waves


def test_the_main_job_on_two_ranks(tmp_path):
    (tmp_path / "case.toml").write_text(PULSED)
    here = {"cwd": tmp_path, "ranks": 2}
    command("simulate", "case.toml", "-o", "a: run", "--snapshots=300", **here)
    assert "can leap" in command("fit", "a: run", "-o", "model", "--period=8", **here).stdout
    hybrid = ["hybrid", "case.toml", "model", "--until=600", "-o", "run", "--reference", "a: run"]
    assert command(*hybrid, "--set", "longest_leap=50", **here).stdout.count("speed-up") == 1

    summary = json.loads((tmp_path / "run" / "summary.json").read_text())
    assert summary["snapshots"]["all"] == 600
    assert summary["events"]["commit"] >= 10
    assert max(summary["statistics"]["hybrid run"]["difference"].values()) < 0.02
    assert {
        "plain DNS of equal cost",
        "training snapshots alone",
        "its DNS stretches alone",
    } < summary["statistics"].keys()
    assert (tmp_path / "run" / "figures" / "overview.png").stat().st_size > 10_000

    refused = command(*hybrid, check=False, **here)
    assert (refused.returncode, refused.stderr.count("already exists")) == (1, 1)
    assert (
        "no setting"
        in command(*hybrid, "--overwrite", "--set", "leap=3", check=False, cwd=tmp_path).stderr
    )
    (tmp_path / "run" / "figures" / "mine.png").touch()
    command(*hybrid, "--overwrite", "--no-control", **here)
    assert (tmp_path / "run" / "figures" / "mine.png").exists()
    command("export", "run", "--times", "::2", "-o", "run.h5", cwd=tmp_path)
    with h5py.File(tmp_path / "run.h5") as file:
        assert file["u"].shape == (300, 25, 24)
        assert 0.8 < file["rom"][()].mean() < 1
    assert "with a Coupler" in command("info", "run/checkpoint", "--verify", cwd=tmp_path).stdout


def test_a_hybrid_run_needs_no_model(tmp_path):
    (tmp_path / "case.toml").write_text(PULSED)
    command(
        "hybrid",
        "case.toml",
        "--learn",
        "--learn-snapshots=150",
        "--until=600",
        "-o",
        "run",
        "--no-control",
        cwd=tmp_path,
        ranks=2,
    )
    snapshots = json.loads((tmp_path / "run" / "summary.json").read_text())["snapshots"]
    assert (snapshots["all"], snapshots["rom"] > 350) == (600, True)


def test_a_study_resumes_and_refuses_other_data(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(study, "ENTRIES", study.ENTRIES[:1] + study.ENTRIES[6:7])
    for name, seed in (("one", 0), ("two", 1)):
        np.savez(tmp_path / name, t=np.arange(200.0), **noisy_waves(200, seed))

    def invoke(name):
        arguments = [
            "study",
            str(tmp_path / name),
            "--window=4",
            "--epochs=1",
            "--steps=10",
            "-o",
            str(tmp_path / "study"),
        ]
        return CliRunner().invoke(app, arguments, catch_exceptions=False).output

    (tmp_path / "study" / "training").mkdir(parents=True)
    assert invoke("one.npz").count("Fitting") == 2
    assert (tmp_path / "study" / "training").exists()
    again = invoke("one.npz")
    assert ("Fitting" in again, "POD-DL 1, t = 5" in again) == (False, True)
    with pytest.raises(podleap.Error, match="other data"):
        invoke("two.npz")


def test_info_shows_what_was_understood(tmp_path):
    np.save(tmp_path / "flow.npy", np.stack(list(noisy_waves(20).values())))
    doubt = command("info", tmp_path / "flow.npy", check=False)
    assert (doubt.returncode, "--time-axis" in doubt.stderr, "Traceback" in doubt.stderr) == (
        1,
        True,
        False,
    )
    said = command(
        "info",
        tmp_path / "flow.npy",
        "--time-axis=1",
        "--component-axis=0",
        "--fields=u=flow_0",
        "--interval=2",
    ).stdout
    assert "20 snapshots, interval 2" in said
    assert "field u: 9 x 7" in said


def test_the_current_folder_can_be_named(toy_recording, tmp_path):
    assert "300 snapshots" in command("info", ".", cwd=toy_recording).stdout
    assert "not a recording" in command("info", ".", cwd=tmp_path, check=False).stderr


def test_only_training_imports_torch(toy_model, toy_recording, tmp_path):
    for arguments in (
        ["--help"],
        ["info", toy_model],
        ["evaluate", toy_model, toy_recording, "--steps=5", "-o", tmp_path],
    ):
        imports = run(sys.executable, "-X", "importtime", "-m", "podleap", *arguments).stderr
        assert "podleap.cli" in imports
        assert " torch" not in imports
