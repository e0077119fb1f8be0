"""Statistics of fields whose answers are known."""

import numpy as np
import pytest

import podleap
from podleap.layout import FieldLayout, Layout
from podleap.metrics.errors import HorizonErrors, collocated, horizon_of_skill
from podleap.metrics.flow import FlowStatistics
from podleap.metrics.jet import JetAxes, jet_profiles
from podleap.metrics.moments import Moments, jackknife
from podleap.metrics.spectra import spectrum
from podleap.sweep import Sweep
from toy import Toy, exact


@pytest.mark.parametrize("direction", [1, -1])
def test_centreline_and_thickness_of_a_bickley_jet(direction):
    x, y, z = (
        np.linspace(1, 5, 9),
        0.7 + np.sinh(np.linspace(2.5, -2.5, 400)),
        np.arange(4) * np.pi / 2,
    )
    peak, width = direction * x ** (-1 / 3), 0.3 * x ** (2 / 3)
    plane = peak / np.cosh((y[:, None] - 0.7) / width) ** 2
    field = FieldLayout("u", (4, 400, 9), coordinates=[list(z), list(y), list(x)])
    mean = (plane * (1 + 0.5 * np.cos(z))[:, None, None]).reshape(1, -1)
    (profile,) = jet_profiles(
        field, JetAxes(2, 1, (0,)), 1, lambda _, points: mean[:, points], Sweep(memory=1 << 20)
    )
    np.testing.assert_allclose(profile.centreline, peak, rtol=1e-3)
    np.testing.assert_allclose(profile.thickness, width * np.arccosh(np.sqrt(2)), rtol=1e-3)


def test_a_spectrum_finds_a_tone_and_its_variance():
    frequencies, density = spectrum(
        5 + 3 * np.sin(2 * np.pi * 2.5 * 0.05 * np.arange(4096))[None], 0.05, 256
    )
    assert frequencies[density.argmax()] == pytest.approx(2.5)
    assert density.sum() * frequencies[0] == pytest.approx(4.5, rel=1e-3)


def test_eps_of_a_constant_error_grows_like_the_root_of_n():
    errors = HorizonErrors(np.array([0.25, 0.75]))
    for steps in (4, 5):
        errors.add([np.tile([3.0, 0.6], (steps, 1)), np.tile([4.0, 0.8], (steps, 1))])
    np.testing.assert_allclose(errors.eps, (5 + 3 * 1) / 4 * np.sqrt(np.arange(1, 10)))
    np.testing.assert_allclose(errors.squared, (25 + 3 * 1) / 4)
    assert horizon_of_skill(np.array([0.2, 0.8, 0.95, 0.5])) == 2


def test_staggered_components_meet_at_the_centres():
    u, v = collocated(
        [np.arange(3.0)[None, :, None] * np.ones((1, 3, 4)), np.arange(5.0) * np.ones((1, 2, 5))]
    )
    assert u[0, :, 0].tolist() == [0.5, 1.5]
    assert v[0, 0].tolist() == [0.5, 1.5, 2.5, 3.5]


def evenly_weighted(layout):
    def weights(field, points):
        return np.ones((1, points.stop - points.start))

    return FlowStatistics(layout, weights, None, Sweep(memory=1 << 20))


def test_the_sampling_error_of_independent_snapshots():
    samples = 10 + np.random.default_rng(0).normal(size=(8, 50, 2000))
    errors = evenly_weighted(Layout([FieldLayout("u", (2000,))])).sampling_errors(
        8, lambda _, points: [Moments.of(one[:, points]) for one in samples]
    )
    assert errors["mean_field"] == pytest.approx(0.1 / np.sqrt(400), rel=0.05)
    assert errors["rms_field"] == pytest.approx(1 / np.sqrt(2 * 400), rel=0.05)


def test_the_jackknife_leaves_out_each_batch():
    parts = np.split(5 + np.random.default_rng(0).normal(size=(30, 4)), [7, 19])
    _, _, without_second, _ = jackknife([Moments.of(part) for part in parts])
    rest = np.concatenate([parts[0], parts[2]])
    np.testing.assert_allclose(without_second.mean, rest.mean(axis=0))
    np.testing.assert_allclose(without_second.variance, rest.var(axis=0))


def test_a_hybrid_runs_statistics_are_those_of_the_flow(toy_model):
    rejected = []

    def reject_the_first(event, coupler):
        if event.kind == "leap" and not event.replay and not rejected:
            rejected.append(event)
            coupler.reject()

    run = podleap.run_hybrid(Toy(), toy_model, 200, on_event=reject_the_first)
    states = np.array([exact(0.5 * n) for n in range(1, 401)])
    assert run.summary["events"]["rollback"] == 1
    assert (run.moments.count, run.dns.count) == (400, np.sum(~run.stages[0].log.rom))
    np.testing.assert_allclose(run.moments.mean, states.mean(axis=0).ravel(), atol=1e-4)
    np.testing.assert_allclose(run.moments.variance, states.var(axis=0).ravel(), atol=1e-4)
    (summary,) = evenly_weighted(run.layout).summarise(
        1, lambda *stretch: [run.solver_moments(*stretch) + run.rom_moments(*stretch)], 0
    )
    assert summary.mean_trace == pytest.approx(
        (states[:, 2] ** 2 + 2 * states[:, 3] ** 2 + states[:, 4] ** 2).mean(), rel=1e-5
    )


def test_learning_starts_afresh_on_another_flow(toy_model):
    toy = Toy(amplitude=1.6)
    run = podleap.run_hybrid(toy, toy_model, 400, learn=True, learn_snapshots=120)
    assert [stage.log.rom.any() for stage in run.stages] == [False, True]
    np.testing.assert_allclose(toy.state, exact(400, 1.6), atol=1e-2)
