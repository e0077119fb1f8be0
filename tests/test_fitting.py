import signal
import subprocess
import sys
import time

import numpy as np
import pytest
import torch

import podleap
from ranks import command
from toy import noisy_waves

SMALL = {"forecaster": "pod-dl", "window": 6, "width": 16, "epochs": 1}


def test_the_test_span_changes_neither_basis_nor_weights():
    fields = noisy_waves()
    other = {
        name: np.concatenate([values[:320], 5 * values[:80]]) for name, values in fields.items()
    }
    one, two = (podleap.fit(data, 6, epochs=1) for data in (fields, other))
    for name in one.manifest["arrays"]:
        assert np.array_equal(one.array(name), two.array(name)), name
    assert one.manifest["calibration"] == two.manifest["calibration"]


def test_training_repeats_from_a_seed_and_leaves_torch_alone(waves):
    state, threads = torch.get_rng_state(), torch.get_num_threads()
    one, same, other = (
        podleap.fit(waves, 6, seed=seed, **SMALL).array("parameters") for seed in (3, 3, 4)
    )
    assert np.array_equal(one, same)
    assert not np.array_equal(one, other)
    assert torch.equal(state, torch.get_rng_state())
    assert threads == torch.get_num_threads()


def test_training_resumes_after_a_kill(tmp_path):
    np.savez(tmp_path / "waves.npz", t=np.arange(400.0), **noisy_waves())
    fit = [
        "fit",
        tmp_path / "waves.npz",
        "--modes=6",
        "--forecaster=pod-dl",
        "--window=6",
        "--width=16",
        "--epochs=4",
        "-o",
    ]
    with subprocess.Popen([sys.executable, "-m", "podleap", *fit, tmp_path / "killed"]) as process:
        while not list(tmp_path.glob("killed.*/*.checkpoint")):
            assert process.poll() is None
            time.sleep(0.01)
        process.send_signal(signal.SIGKILL)
    first_epoch = torch.load(next(tmp_path.glob("killed.*/*.checkpoint")))["history"]["seconds"][0]
    command(*fit, tmp_path / "killed")
    resumed = podleap.load(tmp_path / "killed")
    unbroken = podleap.fit(tmp_path / "waves.npz", 6, **SMALL | {"epochs": 4})
    assert np.array_equal(resumed.array("parameters"), unbroken.array("parameters"))
    assert resumed.manifest["forecaster"]["training"]["seconds"][0] == round(first_epoch, 2)
    assert not list(tmp_path.glob("killed.*"))


def test_the_authors_recipe_learns(waves):
    model = podleap.fit(waves, 6, recipe="authors", **SMALL | {"epochs": 8})
    errors = model.manifest["forecaster"]["training"]["one_call_errors"]
    assert errors[-1] < 0.7 * errors[0]


def test_auto_prefers_a_network_only_where_it_is_better(waves):
    linear = podleap.fit(waves, 6, epochs=1)
    assert linear.name == "linear"
    assert "a brief trial of POD-DL 1" in linear.manifest["selection"]["reason"]

    rng, state = np.random.default_rng(0), np.zeros((1500, 2))
    for n in range(1, len(state)):
        state[n] = np.cos(2 * state[n - 1, ::-1]) * [1, -1] + 0.15 * rng.normal(size=2)
    chaotic = podleap.fit({"q": state @ rng.normal(size=(2, 8))}, 2, window=2, epochs=4)
    first_errors = {
        one["name"]: one["errors"][0] for one in chaotic.manifest["selection"]["candidates"]
    }
    assert first_errors[chaotic.name] < 0.7 * first_errors["linear"], chaotic.manifest["selection"]


class Mixer(torch.nn.Module):
    def __init__(self, outputs=6):
        super().__init__()
        self.mix = torch.nn.Linear(12, outputs)

    def forward(self, x):
        return self.mix(x.flatten(1))[:, None]


def test_a_users_module_is_trained_and_a_file_is_taken_as_it_is(waves, waves_model, tmp_path):
    torch.manual_seed(0)
    module = Mixer()
    before = module.mix.weight.clone()
    model = podleap.fit(waves, 6, module, window=2, epochs=8)
    baseline, own = (one["errors"][0] for one in model.manifest["selection"]["candidates"])
    assert own < 1.1 * baseline
    assert torch.equal(before, module.mix.weight)
    with pytest.raises(podleap.Error, match="only the torchscript engine"):
        podleap.load(model, "native")

    ready = podleap.fit(waves, 6, model.path / "forecaster.pt", window=2)
    history = waves_model.array("coefficients")[:2]
    assert np.array_equal(ready.rollout(history, 20), model.rollout(history, 20))


def test_no_window_spans_two_runs():
    def run(phase):
        return {"q": np.cos(0.4 * np.arange(60)[:, None] + phase + np.linspace(0, 6, 12))}

    model = podleap.fit([run(phase) for phase in (0, 2, 3.5)], 3, "linear", window=4)
    assert model.spans == [(0, 42, 48), (48, 90, 96), (96, 138, 144)]
    series = model.array("coefficients")
    np.testing.assert_allclose(model.rollout(series[48:52], 40), series[52:92], atol=1e-3)
    steps = np.linalg.norm(np.diff(model.rollout(series[:4], 500, seed=1), axis=0), axis=1)
    assert steps.max() < 1.2 * np.linalg.norm(np.diff(series[:48], axis=0), axis=1).max()


def test_the_phase_of_a_forcing_reaches_the_forecaster():
    times = 3 + 0.1 * np.arange(300)
    fields = {"t": times, "q": np.sin(2 * np.pi * times / 1.7)[:, None] * np.ones(5)}
    model = podleap.fit(fields, 1, "linear", window=1, period=1.7)
    truth = model.project({"q": fields["q"]})
    np.testing.assert_allclose(
        model.rollout(truth[249:250], 50, time=times[249]), truth[250:], atol=1e-3
    )
    with pytest.raises(podleap.Error, match="needs the time"):
        model.rollout(truth[:1], 5)


def test_calibration_tells_the_aims_apart(toy_model, waves_model):
    assert podleap.load(toy_model).manifest["calibration"]["trajectory_snapshots"] > 50
    assert waves_model.manifest["calibration"]["trajectory_snapshots"] == 0
    assert waves_model.manifest["calibration"]["statistics_snapshots"] == 1000
    growing = {
        name: values * np.linspace(0.2, 3, 400)[:, None, None] ** 2
        for name, values in noisy_waves().items()
    }
    assert podleap.fit(growing, 6, "linear").manifest["calibration"]["statistics_snapshots"] == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"forecaster": "pod-xl"}, "neither a file nor one of auto"),
        ({"forecaster": "pod-dl", "window": 900}, "a window of 900"),
        ({"forecaster": Mixer(5), "window": 2}, r"but gives \(2, 1, 5\)"),
        ({"forecaster": Mixer()}, "needs --window"),
        ({"layers": 3}, "--layers applies to"),
        ({"split": (0.5, 0.2, 0.2)}, "add up to 1"),
        ({"recipe": "mine"}, "default or authors"),
        (SMALL | {"device": "cuda:99"}, 'cannot train on the device "cuda:99"'),
    ],
)
def test_bad_options_are_named(waves, options, message):
    with pytest.raises(podleap.Error, match=message):
        podleap.fit(waves, 6, **options)
