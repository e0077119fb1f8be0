"""Rollouts with a seed look like the flow, and reports show whether they do."""

import h5py
import numpy as np
import pytest
import scipy.signal
from scipy.spatial import KDTree
from scipy.stats import ks_2samp

import podleap
from flows import Lorenz
from podleap.metrics.likeness import likeness
from ranks import command


@pytest.fixture(scope="module")
def lorenz(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lorenz")
    podleap.record(Lorenz(1), folder / "reference", interval=0.05, snapshots=6000, start=10)
    return Lorenz().fit(folder, 3000, 10), folder / "reference"


def test_a_hybrid_run_stays_on_the_attractor(lorenz):
    model, reference = lorenz
    truth = podleap.open_snapshots(reference).read()
    run = podleap.run_hybrid(Lorenz(2).run_until(10), model, 510)
    states = run.fields()["q"]
    assert run.leapt.mean() > 0.97
    assert run.summary["events"]["rollback"] == 0
    # The attractor is a thin sheet. A Gaussian cloud of its covariance lies 2 from it.
    assert np.quantile(KDTree(truth).query(states)[0], 0.9) < 0.8
    # The two wings are mirror images. Runs this short differ by chance in the time on each.
    for ours, true in zip(np.abs(states.T), np.abs(truth.T), strict=True):
        assert ks_2samp(ours, true).statistic < 0.06
    assert 0.35 < (states[:, 0] > 0).mean() < 0.65
    assert (np.abs(states).max(axis=0) < 1.1 * np.abs(truth).max(axis=0)).all()
    bends = [np.diff(one, 2, axis=0).std() for one in (states, truth)]
    assert bends[0] == pytest.approx(bends[1], rel=0.1)


def test_ensembles_follow_the_flow_at_first_and_then_part(lorenz):
    model, reference = lorenz
    truth = model.project(podleap.open_snapshots(reference).fields(slice(1000)))
    errors = [
        np.linalg.norm(
            model.rollout(truth[start - model.window : start], 100, seed=3, members=8)
            - truth[start : start + 100],
            axis=2,
        )
        for start in range(20, 900, 40)
    ]
    error = np.mean(errors, axis=(0, 1)) / np.linalg.norm(truth, axis=1).mean()
    assert error[0] < 0.02
    assert error[9] < 0.3
    assert error[-1] > 0.8


def test_every_recorded_state_counts_alike_in_many_dimensions():
    rng, states = np.random.default_rng(0), np.zeros((2000, 20))
    for n in range(1, len(states)):
        states[n] = 0.8 * states[n - 1] + rng.standard_t(5, size=20)
    model = podleap.fit({"q": states}, 20, "linear")
    recorded = model.array("coefficients")
    rollouts = model.rollout(recorded[: model.window], 2000, seed=0, members=8)
    assert rollouts.var() == pytest.approx(recorded.var(), rel=0.03)
    assert np.linalg.norm(rollouts, axis=2).max() <= np.linalg.norm(recorded, axis=1).max() + 1e-9


def test_a_forced_flow_keeps_its_phase():
    rng, times = np.random.default_rng(0), 0.1 * np.arange(3000)
    noise = np.zeros((3000, 4))
    for n in range(1, len(noise)):
        noise[n] = 0.9 * noise[n - 1] + 0.4 * rng.normal(size=4)
    noise[:, 0] += np.sin(2 * np.pi * times / 1.73)
    model = podleap.fit({"t": times, "q": noise}, 4, "linear", period=1.73)
    history = model.project({"q": noise[-model.window :]})
    future = model.reconstruct(model.rollout(history, 8000, seed=0, time=times[-1]))["q"][4000:, 0]
    turns = (times[-1] + 0.1 * np.arange(4001, 8001)) / 1.73
    assert 2 * np.mean(future * np.sin(2 * np.pi * turns)) == pytest.approx(1, abs=0.15)


def test_a_leaps_length_does_not_depend_on_the_split(tmp_path):
    podleap.record(Lorenz(), tmp_path / "run", interval=0.05, snapshots=1500, start=10)
    for split in [(0.7, 0.1, 0.2), (0.97, 0.03, 0), (0.5, 0.5, 0)]:
        model = podleap.fit(tmp_path / "run", forecaster="linear", split=split)
        run = podleap.run_hybrid(Lorenz(2).run_until(10), model, 150)
        assert 968 <= max(len(event["coefficients"]) - 1 for event in run.events) <= 1000


def test_the_scores_tell_a_cloud_and_a_copy_from_the_flow(lorenz):
    model, reference = lorenz
    recorded = model.array("coefficients")
    truth = model.project(podleap.open_snapshots(reference).fields(slice(None)))
    cloud = np.random.default_rng(0).multivariate_normal(truth.mean(axis=0), np.cov(truth.T), 3000)
    assert likeness(truth, recorded, truth) == pytest.approx(
        {"distribution": 0, "off_attractor": 0}
        | dict.fromkeys(("largest", "tail", "roughness", "novelty"), 1)
    )
    assert likeness(recorded, recorded, truth)["novelty"] == 0
    assert likeness(2 * truth, recorded, truth)["largest"] == pytest.approx(2)
    assert likeness(cloud, recorded, truth)["off_attractor"] > 4


def test_leapt_snapshots_add_no_evidence(lorenz, tmp_path):
    model, reference = lorenz
    run = podleap.run_hybrid(Lorenz(2).run_until(10), model, 3010)
    summary = podleap.report_run(run, tmp_path, reference=reference)
    hybrid, training = (
        summary["statistics"][row] for row in ("hybrid run", "training snapshots alone")
    )
    assert hybrid["snapshots"] == 60_000
    assert hybrid["solver_snapshots"] == 2400 + np.sum(~run.leapt)
    assert hybrid["sampling_error"]["mean_field"] > 0.6 * training["sampling_error"]["mean_field"]
    assert 0.02 < summary["likeness"]["hybrid run"]["novelty"] < 1
    assert "Does it look like the flow?" in (tmp_path / "report.html").read_text()


def test_exported_fields_say_what_they_lack(waves, tmp_path):
    fields = waves.fields(slice(None))
    np.savez(tmp_path / "data.npz", t=waves.times, **fields)
    model = podleap.fit(waves, 3, "linear")
    said = command("forecast", model.path, tmp_path / "data.npz", "-o", tmp_path / "out.h5").stdout
    training = {name: values[:700] for name, values in fields.items()}
    missed = training["u"] - model.reconstruct(model.project(training))["u"]
    with h5py.File(tmp_path / "out.h5") as file:
        assert file["u"].attrs["comment"] in said
        np.testing.assert_allclose(file["cut_off_rms/u"], missed.std(axis=0), rtol=1e-3)


def test_a_broad_spectrum_is_stationary_but_modes_that_fit_noise_are_not():
    def is_stationary(points):
        noise = np.random.default_rng(0).normal(size=(600, points))
        states = scipy.signal.lfilter([1], [1, -0.8], noise, axis=0)[100:]
        return podleap.fit({"q": states}, 8, "linear").manifest["calibration"]["stationary"]

    assert is_stationary(40), "8 modes hold a fifth of the held-out energy"
    assert not is_stationary(4000)
