"""What users have stored must open in every later release."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import podleap
from toy import INTERVAL, Toy, exact

pytestmark = pytest.mark.parametrize(
    "folder",
    sorted(Path(__file__).with_name("fixtures").glob("format-*")),
    ids=lambda path: path.name,
)


def test_a_recording_opens_and_can_be_extended(folder, tmp_path):
    toy = Toy(time=50.0)
    recorder = toy.bind(
        podleap.Recorder(
            shutil.copytree(folder / "recording", tmp_path / "copy"), interval=INTERVAL, resume=True
        )
    )
    toy.step(recorder.limit_step(toy.time, 1))
    recorder.record(toy.time)
    data = podleap.open_snapshots(tmp_path / "copy")
    assert len(data) == 101
    np.testing.assert_allclose(data.read(), [exact(time).ravel() for time in data.times], atol=1e-6)
    assert np.array_equal(np.load(folder / "recording" / "snapshots.npy"), data.read()[:100])


@pytest.mark.parametrize("engine", ["native", "torchscript"])
def test_a_model_forecasts_as_it_did(folder, engine):
    model, expected = podleap.load(folder / "network", engine), np.load(folder / "expected.npz")
    history = model.project(podleap.open_snapshots(folder / "recording").fields(slice(3)))
    np.testing.assert_allclose(model.rollout(history, 5), expected["plain"], atol=1e-4)
    guided = model.rollout(history, 400, seed=7)
    if "guided" in expected:
        np.testing.assert_allclose(guided[:5], expected["guided"], atol=1e-4)
    # Every state of this flow has the same norm.
    np.testing.assert_allclose(np.linalg.norm(guided[20:], axis=1), 2**0.5, rtol=0.05)


@pytest.mark.parametrize("rejected", [False, True])
def test_a_checkpoint_goes_on(folder, rejected):
    toy = Toy(amplitude=0)
    coupler = toy.couple(folder / "linear")
    toy.time = toy.bind(podleap.Checkpoint(folder / "checkpoint")).restore(coupler)
    if rejected:
        coupler.reject()
    toy.run_to("rollback" if rejected else "commit", coupler)
    toy.run_to("leap", coupler)
    np.testing.assert_allclose(toy.state, exact(toy.time), atol=2e-3)


def test_a_run_opens_and_goes_on(folder, tmp_path):
    copy, expected = shutil.copytree(folder / "run", tmp_path / "run"), np.load(folder / "run.npz")
    run = podleap.load_run(copy)
    assert np.array_equal([run.times, run.leapt], [expected["times"], expected["leapt"]])
    np.testing.assert_allclose(run.moments.mean, expected["mean"], atol=1e-12)
    np.testing.assert_allclose(run.moments.variance, expected["variance"], atol=1e-12)
    toy = Toy(amplitude=0)
    longer = podleap.run_hybrid(toy, None, 400, interval=INTERVAL, output=copy, resume=True)
    assert longer.moments.count == run.moments.count + 500
    assert longer.leapt.sum() > run.leapt.sum() + 400
    np.testing.assert_allclose(toy.state, exact(400), atol=1e-2)
