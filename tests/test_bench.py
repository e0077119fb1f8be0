"""That the benchmark runs, and compares like with like. No test looks at a time."""

import json

import numpy as np
import pytest

import podleap
from podleap.bench import calls, suites
from podleap.bench.results import disagreeing
from podleap.bench.rollouts import multiply_adds
from podleap.bench.suites import Job
from ranks import command


def test_a_users_model(toy_model, tmp_path):
    printed = command("bench", toy_model, "-o", tmp_path, "--seconds=0").stdout
    report = json.loads((tmp_path / "bench.json").read_text())
    rollout, _, project, *_ = report["results"]
    assert {"podleap", "podleap, torchscript", "TorchScript", "PyTorch", "NumPy"} <= set(
        rollout["timings"]
    )
    assert max(rollout["errors"].values()) < 1e-5
    assert project["errors"]["podleap"] < 1e-6 < project["errors"]["podleap, int16"] < 1e-4
    assert "over the fastest peer" in printed
    assert (tmp_path / "bench-rollout.png").read_bytes().startswith(b"\x89PNG")
    assert "already exists" in command("bench", toy_model, "-o", tmp_path, check=False).stderr


def test_the_sweep_on_small_shapes(tmp_path, monkeypatch):
    odd = {"width": 19, "window": 7, "modes": 5}
    jobs = [
        Job(kind, 2, ahead=ahead, steps=steps, **odd)
        for kind in ("pod-dl", "pod-rdl")
        for ahead, steps in ((1, 1), (3, 8), (9, 20))
    ]
    monkeypatch.setattr(suites, "PAPER", jobs)
    monkeypatch.setattr(suites, "SWEEP", [Job("linear-mlp", members=3, **odd)])
    monkeypatch.setattr(suites, "USUAL_FIELDS", [((9, 8, 7), 3)])
    monkeypatch.setattr(suites, "SWEPT_FIELDS", [])
    monkeypatch.setattr(calls, "SHAPES", {2: (8, 8), 3: (4, 4, 4)})
    monkeypatch.setattr(calls.subprocess, "run", lambda *_, **__: None)
    results = list(suites.run_benchmark(None, suites.PARTS, True, 0, tmp_path))
    assert [name for result in results for name in disagreeing(result)] == []
    assert all(result.errors["podleap"] < 1e-5 for result in results[:7])
    assert all(result.errors for result in results if len(result.timings) > 1)
    assert len({result.part for result in results}) == 9
    assert not list(tmp_path.iterdir())


def test_a_model_of_a_forced_flow(waves, tmp_path):
    model = podleap.fit(waves, 6, "linear", period=0.73)
    results = list(suites.run_benchmark(model.path, ["rollout"], False, 0, tmp_path))
    assert np.isfinite(results[0].ratios["of peak"])


@pytest.mark.parametrize(
    ("job", "per_step"),
    [
        (Job("pod-dl"), 64 * 64 * 256 + 25 * 256 + 2 * 64 * 64 + 64 * 25),
        (Job("pod-dl", 3), 5 * 64 * 64 * 256 + 25 * 256 + 2 * 64 * 64 + 64 * 25),
        (Job("linear", window=4), 100 * 25),
    ],
)
def test_the_work_of_a_step(job, per_step):
    section = vars(job) | {"layers": job.shape.layers()}
    assert multiply_adds(section, 81) - multiply_adds(section, 80) == per_step
