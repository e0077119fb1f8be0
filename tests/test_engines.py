"""Both engines against PyTorch in float64, with trained weights."""

import zipfile
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

import podleap
from podleap.bench.synthetic import untrained, write_model
from podleap.forecasters.architecture import Architecture
from podleap.forecasters.networks.network import build_network
from podleap.layout import FieldLayout, Layout
from ranks import INSTRUCTION_SETS


def oracle(model):
    """The paper's layers written out plainly, reading the stored weights in order."""
    weights = iter(torch.tensor(model.array("parameters")[0]))
    channels, ahead = model.modes, model.ahead

    def take(*shape):
        return torch.stack([next(weights) for _ in range(int(np.prod(shape)))]).reshape(shape)

    def loaded(module):
        module = module.double()
        module.load_state_dict(
            {name: take(*value.shape) for name, value in module.state_dict().items()}
        )
        return module

    if model.name == "linear":
        direct = loaded(nn.Linear(model.window * channels, ahead * channels))
        return lambda x: direct(x.flatten(1)).view(len(x), ahead, -1)
    width = next(
        layer
        for layer in model.manifest["forecaster"]["layers"]
        if "outputs" in layer or "layers" in layer
    )
    if model.name == "linear-mlp":
        inputs, outputs, hidden = (
            model.window * channels,
            ahead * channels,
            width["layers"][0]["outputs"],
        )
        direct = loaded(nn.Linear(inputs, outputs))
        correction = loaded(
            nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, outputs))
        )
        return lambda x: (direct(x.flatten(1)) + correction(x.flatten(1))).view(len(x), ahead, -1)

    kind, depth, width = *model.name.split(), width["outputs"]
    gain, shift = take(channels), take(channels)
    if kind == "POD-DL":
        stack = loaded(nn.LSTM(channels, width, int(depth), batch_first=True))
        spread = loaded(nn.Linear(width, width * ahead))
        head = loaded(nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, channels)))

        def body(x):
            return stack(x)[0]
    else:
        embed = loaded(nn.Linear(channels, width))
        blocks = [
            (
                loaded(nn.LayerNorm(width)),
                loaded(nn.LSTM(width, width, batch_first=True)),
                loaded(
                    nn.Sequential(
                        nn.Linear(width, 4 * width), nn.ReLU(), nn.Linear(4 * width, width)
                    )
                ),
            )
            for _ in range(int(depth))
        ]
        spread, head = loaded(nn.Linear(width, width * ahead)), loaded(nn.Linear(width, channels))

        def body(x):
            x = embed(x)
            for norm, lstm, mlp in blocks:
                x = x + mlp(lstm(norm(x))[0])
            return x

    out_gain, out_shift = take(channels), take(channels)
    return lambda x: (
        head(spread(body(x * gain + shift)[:, -1]).view(len(x), ahead, width)) * out_gain
        + out_shift
    )


def worst_step_error(model, reference, histories, steps=80):
    """Over the RMS of the coefficients, giving the oracle the engine's own preceding window."""
    sequence = np.concatenate([histories, model.rollout(histories, steps)], axis=1)
    worst = 0
    for first in range(0, steps - model.ahead + 1, model.ahead):
        with torch.no_grad():
            expected = reference(torch.tensor(sequence[:, first : first + model.window])).numpy()
        worst = max(
            worst, np.abs(sequence[:, first + model.window :][:, : model.ahead] - expected).max()
        )
    return worst / model.array("coefficients").std()


def native_engines(path, monkeypatch, **settings):
    for name in INSTRUCTION_SETS:
        with monkeypatch.context() as patch:
            patch.setenv("PODLEAP_INSTRUCTION_SET", name)
            yield name, podleap.load(path, "native", **settings)


def engines(path, monkeypatch):
    yield from native_engines(path, monkeypatch)
    yield "torchscript", podleap.load(path, "torchscript")


@pytest.mark.parametrize(
    "options",
    [
        {"forecaster": "pod-dl", "window": 16},
        {"forecaster": "pod-dl", "layers": 3, "width": 21, "window": 7, "ahead": 5},
        {"forecaster": "pod-rdl", "layers": 2, "width": 19, "window": 20},
        {"forecaster": "pod-rdl", "layers": 1, "width": 32, "window": 3, "ahead": 4},
        {"forecaster": "linear", "ahead": 2},
        {"forecaster": "linear-mlp", "width": 70, "window": 3, "ahead": 2},
    ],
    ids=lambda options: " ".join(map(str, options.values())),
)
def test_engines_match_float64_pytorch_at_every_step(waves, options, monkeypatch):
    fitted = podleap.fit(waves, 6, epochs=3 if "layers" in options else 1, **options)
    reference, series = oracle(fitted), fitted.array("coefficients")
    histories = np.stack([series[first : first + fitted.window] for first in (0, 100, 200)])
    assert fitted.manifest["selection"]["candidates"][-1]["errors"][0] < 0.7
    for name, model in engines(fitted.path, monkeypatch):
        assert worst_step_error(model, reference, histories) < 1e-5, name
        np.testing.assert_allclose(
            model.rollout(histories[1], 6), model.rollout(histories, 6)[1], atol=1e-3
        )
    for precision, limit in (("int16", 1e-3), ("bfloat16", 3e-2)):
        low, high = (1e-6, limit) if options["forecaster"].startswith("pod") else (0, 1e-5)
        for name, model in native_engines(fitted.path, monkeypatch, precision=precision):
            # One step of one member takes the other schedule.
            for some, steps in ((histories, 40), (histories[:1], model.ahead)):
                assert low < worst_step_error(model, reference, some, steps) < high, (
                    precision,
                    name,
                )


def test_int16_sums_do_not_overflow_at_any_scale(tmp_path, monkeypatch):
    """Equal weights and equal inputs make every sum as large as it can be."""
    shape = Architecture("pod-rdl", 4, 3, 1, 1, 301)
    forecaster = untrained(shape)
    for weight in (1e-12, 1 / 301, -1 / 301, 0.3):
        equal = replace(forecaster, weights=np.full_like(forecaster.weights, weight))
        path = write_model(tmp_path / "model", Layout([FieldLayout("q", (4,))]), equal)
        expected = podleap.load(path).rollout(np.ones((2, 3, 4)), 1)
        for name, model in native_engines(path, monkeypatch, precision="int16"):
            found = model.rollout(np.ones((2, 3, 4)), 1)
            np.testing.assert_allclose(found, expected, rtol=2e-3, err_msg=name)


def test_a_precision_that_cannot_serve_is_named(waves_model):
    with pytest.raises(podleap.Error, match="must be float32 or int16 or bfloat16"):
        podleap.load(waves_model, precision="half")
    with pytest.raises(podleap.Error, match="native engine"):
        podleap.load(waves_model, "torchscript", precision="bfloat16")


@pytest.mark.parametrize(
    ("kind", "depth", "ahead", "count"),
    [
        ("pod-dl", 1, 1, 33_241),
        ("pod-dl", 3, 1, 99_801),
        ("pod-dl", 5, 1, 166_361),
        ("pod-dl", 1, 5, 49_881),
        ("pod-rdl", 3, 1, 206_937),
        ("pod-rdl", 5, 1, 339_929),
        ("pod-rdl", 7, 1, 472_921),
        ("pod-rdl", 7, 5, 489_561),
    ],
)
def test_parameter_counts_are_the_papers(kind, depth, ahead, count):
    network = build_network(Architecture(kind, 25, 64, ahead, depth).layers(), 25, 64)
    assert sum(tensor.numel() for tensor in network.parameters()) == count


def test_guided_rollouts_repeat_keep_the_variance_and_are_alike_on_both_engines(waves_model):
    series = waves_model.array("coefficients")
    history = series[: waves_model.window]
    ensemble = waves_model.rollout(history, 300, seed=1, members=64)
    assert np.array_equal(ensemble, waves_model.rollout(history, 300, seed=1, members=64))
    assert not np.allclose(ensemble[0], ensemble[1])
    assert not np.allclose(ensemble[0], waves_model.rollout(history, 300, seed=2))
    assert ensemble[:, 100:].var() == pytest.approx(series.var(), rel=0.1)
    assert waves_model.rollout(history, 300)[100:].var() < 0.05 * series.var()
    np.testing.assert_allclose(
        podleap.load(waves_model, "torchscript").rollout(history, 300, seed=1),
        ensemble[0],
        atol=1e-3,
    )


def test_bad_histories_are_named(waves_model):
    history = np.zeros((waves_model.window, 6))
    with pytest.raises(podleap.Error, match=r"must be \(window, modes\)"):
        waves_model.rollout(history[:, 1:], 5)
    history[0, 4] = np.nan
    with pytest.raises(podleap.Error, match="NaN at snapshot 0, mode 4"):
        waves_model.rollout(history, 5)


def test_a_model_holds_no_paths_of_whoever_fitted_it(waves):
    model = podleap.fit(waves, 6, "pod-dl", window=4, epochs=1)
    with zipfile.ZipFile(model.path / "forecaster.pt") as archive:
        assert not any(b".py" in archive.read(name) for name in archive.namelist())
