"""A Coupler without a model learns one in memory."""

import resource

import numpy as np
import pytest

import podleap
from flows import Cycle, Lorenz
from podleap.hybrid import read_log
from ranks import command, message_of, on_ranks
from steady_flows import oscillator, saddle, two_wells
from toy import INTERVAL, Toy, exact


def learn_from(snapshots, bind, **settings):
    coupler, now = podleap.Coupler(None), np.empty(snapshots.shape[1:])
    for key, value in ({"interval": 1} | settings).items():
        coupler.set(key, value)
    bind(coupler, now)
    for time, now[...] in enumerate(snapshots):
        coupler.advance(time, time)
    return coupler


def test_the_streamed_model_is_that_of_an_exact_pod(tmp_path):
    rng = np.random.default_rng(0)
    amplitudes = rng.normal(size=(400, 60)) * np.arange(1, 61) ** -0.8
    snapshots = 3 + (amplitudes @ rng.normal(size=(60, 1400))).reshape(400, 2, 700) * [[1], [50]]
    weights = rng.uniform(0.5, 2, 700)

    def bind(coupler, now):
        for name, field in zip("ab", now, strict=True):
            coupler.bind(name, field, group=name, weights=weights)

    learn_from(snapshots, bind, modes=10).save_model(tmp_path / "model")
    model = podleap.load(tmp_path / "model")
    centred = snapshots - snapshots.mean(axis=0)
    scales = (weights * centred.var(axis=0)).sum(axis=1) ** -0.5
    values = np.linalg.svd(
        (centred * scales[:, None] * weights**0.5).reshape(400, -1), compute_uv=False
    )
    exactly = model.project({"a": snapshots[:, 0], "b": snapshots[:, 1]})
    np.testing.assert_allclose([field.scale for field in model.layout.values()], scales, rtol=1e-5)
    np.testing.assert_allclose(model.array("mean")[0], snapshots.mean(axis=0).ravel(), atol=1e-4)
    np.testing.assert_allclose(model.array("variance")[0], centred.var(axis=0).ravel(), rtol=1e-4)
    assert np.square(exactly).sum() > 0.998 * np.square(values[:10]).sum()
    assert np.linalg.norm(model.array("coefficients") - exactly) < 0.03 * np.linalg.norm(exactly)
    stored = (
        model.reconstruct(model.array("library_coefficients"))["b"]
        + model.array("library")[:, 700:]
    )
    np.testing.assert_allclose(stored, snapshots[model.manifest["library_rows"], 1], atol=1e-3)
    assert np.diff(model.manifest["library_rows"]).max() < 40


def test_the_ridge_regression_is_the_textbook_one(waves_model):
    ((_, rows, _),), window = waves_model.spans, waves_model.window
    series = waves_model.array("coefficients")[:rows]
    inputs = np.array([series[n - window : n].ravel() for n in range(window, rows)])
    centred = inputs - inputs.mean(axis=0)
    normal = centred.T @ centred
    penalty = waves_model.manifest["forecaster"]["training"]["penalty"] * np.diag(normal).mean()
    matrix = np.linalg.solve(normal + penalty * np.eye(len(normal)), centred.T @ series[window:])
    expected = centred[0] @ matrix + series[window:].mean(axis=0)
    np.testing.assert_allclose(waves_model.rollout(series[:window], 1)[0], expected, atol=1e-4)


def test_from_rest_it_forgets_the_transient_and_leaps_along_the_cycle():
    flow, options = oscillator([0.01, 0, 3], False, mean=10, points=50), {"interval": 1}
    run = podleap.run_hybrid(flow, None, 10000, **options)
    assert run.computed < 10000 / 12
    assert run.stages[0].model.array("times")[0, 0] > 150
    assert np.hypot(*flow.x[:2]) == pytest.approx(1, abs=2e-3)
    assert np.arctan2(flow.x[1], flow.x[0]) == pytest.approx(np.angle(np.exp(7000j)), abs=0.1)


@pytest.mark.parametrize(
    "make", [lambda: two_wells(1.2, 0.005, dt=0.5), lambda: saddle(1e-3, dt=0.5)]
)
def test_a_slow_transient_is_not_made_to_last(make):
    podleap.run_hybrid(flow := make(), None, 1500, interval=0.5)
    np.testing.assert_allclose(flow.x, make().stepped(1500).x, atol=1e-6)


def test_a_chaotic_flow_is_learnt_from_a_full_record():
    run = podleap.run_hybrid(Lorenz().run_until(10), None, 510, interval=0.05)
    assert (run.computed < 1300, run.summary["events"]["rollback"]) == (True, 0)
    assert run.stages[0].model.spans == [(0, 750, 1000)]
    assert (run.mean["q"][2], run.rms["q"][2]) == pytest.approx((23.6, 8.6), rel=0.08)


def test_it_learns_again_when_the_flow_changes(tmp_path):
    flow, coupler = Cycle(), podleap.Coupler(None)
    for key, value in {"interval": 0.5, "stops": [1000], "log": tmp_path / "log"}.items():
        coupler.set(key, value)
    flow.fields()[0].bind_to(coupler)
    steps = 0
    while flow.time < 3000:
        flow.frequency = 1 if flow.time < 1000 else 1.3
        flow.step(0.5)
        flow.time, steps = coupler.advance(flow.time, 3000).time, steps + 1
    assert (coupler.models_learnt, steps < 700) == (2, True)
    np.testing.assert_allclose(flow.q, np.cos(np.arange(32) * np.pi / 16 + 3600), atol=0.01)
    coupler.save_model(tmp_path / "model")
    run = podleap.load_run(tmp_path / "log", tmp_path / "model")
    assert 1000 < run.times[0] == read_log(tmp_path / "log").times[0] < 1300


def interrupted(comm, folder, stops, resumed=None):
    toy = Toy(comm)
    coupler = podleap.Coupler(None, comm)
    for field in toy.fields()[:: -1 if resumed else 1]:
        field.bind_to(coupler)
    coupler.set("interval", INTERVAL)
    coupler.set("passengers", "steps")
    if resumed:
        toy.time = toy.bind(podleap.Checkpoint(folder / str(resumed), comm)).restore(coupler)
    for count in range(10**6):
        event = toy.sample(coupler, 400)
        if count in stops:
            toy.bind(podleap.Checkpoint(folder / str(count), comm)).save(toy.time, coupler)
        if toy.time > 399.9 and not event.on_probation:
            break
    return coupler.models_learnt, toy.state.copy()


def resumed_from_each(comm, folder, stops):
    return [interrupted(comm, folder, (), stop) for stop in stops]


def test_a_restart_repeats_bit_for_bit_and_ranks_agree(tmp_path):
    stops = (1, 37, 64, 116, 127)  # while it learns, in a replay, and on probation
    unbroken = np.concatenate([state for _, state in on_ranks(2, interrupted, tmp_path, stops)], 1)
    np.testing.assert_allclose(unbroken, exact(400), atol=1e-3)
    for count in (1, 2, 3):
        for results in zip(*on_ranks(count, resumed_from_each, tmp_path, stops), strict=True):
            learnt, states = zip(*results, strict=True)
            assert set(learnt) == {1}
            np.testing.assert_allclose(
                np.concatenate(states, 1), unbroken, rtol=0, atol=0 if count == 2 else 1e-4
            )


def repartitioning(comm):
    angles, coupler, time, leapt = np.arange(40) * np.pi / 20, podleap.Coupler(None, comm), 0, 0
    coupler.set("interval", 1)
    whole = np.cos(angles)
    for count in range(200):
        if not coupler.on_probation:
            mine = slice(*[0, 5 + count % 30, 40][comm.rank :][:2])
        whole = np.fft.irfft(np.fft.rfft(whole) * np.exp(0.3j))
        coupler.bind("q", part := whole[mine].copy(), offset=(mine.start,))
        event = coupler.advance(time + 1)
        time, leapt = event.time, leapt + len(event.coefficients) - 1
        whole = np.concatenate(comm.allgather(part))
    return leapt, np.abs(whole - np.cos(angles + 0.3 * time)).max() if not event.replay else 0


def test_what_was_learnt_follows_a_new_partition():
    for leapt, error in on_ranks(2, repartitioning):
        assert (leapt > 2000, error < 1e-2) == (True, True)


def peak_memory(_, samples):
    now, coupler = np.zeros(30_000), podleap.Coupler(None)
    coupler.bind("q", now)
    for key, value in {"interval": 1, "learn_snapshots": 64, "aim": "trajectory"}.items():
        coupler.set(key, value)
    rng, peaks = np.random.default_rng(0), []
    for time in range(samples):
        rng.random(out=now)
        coupler.advance(time)
        peaks.append(1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
    return [(peak - peaks[0]) / now.size for peak in (peaks[samples // 4], peaks[-1])]


def test_memory_does_not_grow_with_the_run():
    ((early, late),) = on_ranks(1, peak_memory, 1200)
    assert late < 1.05 * early + 20 < 1.6 * 4 * (25 + 31 + 48)


def test_a_network_is_trained_on_a_saved_model_and_swapped_in(tmp_path):
    toy = Toy()
    coupler = toy.couple(None, interval=INTERVAL)
    assert "learnt nothing" in message_of(lambda: coupler.save_model(tmp_path / "learnt"))
    toy.run_to("commit", coupler)
    coupler.save_model(tmp_path / "learnt")
    options = "--forecaster=pod-dl", "--window=4", "--width=16", "--epochs=2"
    assert (
        "POD-DL 1"
        in command("fit", tmp_path / "learnt", "-o", tmp_path / "network", *options, ranks=2).stdout
    )
    learnt, network = (podleap.load(tmp_path / name) for name in ("learnt", "network"))
    assert np.array_equal(learnt.array("library"), network.array("library"))
    series = learnt.array("coefficients")
    np.testing.assert_allclose(network.rollout(series[:4], 1)[0], series[4], atol=0.1)
    assert "keeps its modes" in message_of(lambda: podleap.fit(learnt, 3))

    coupler.use_model(network)
    for key, value in {"aim": "none", "leap_snapshots": 2, "learn": False}.items():
        coupler.set(key, value)
    assert toy.run_to("leap", coupler).defect < 1e-4
    assert "during probation" in message_of(lambda: coupler.use_model(learnt))


def test_a_run_gives_what_it_learns_the_forecaster_that_was_asked_for():
    options = {"forecaster": "linear-mlp", "modes": 2, "width": 8, "epochs": 1}
    run = podleap.run_hybrid(Cycle(), None, 500, interval=0.5, fit_options=options)
    assert (run.stages[0].model.name, run.leapt.mean() > 0.8) == ("linear-mlp", True)
