"""That the benchmark runs, and compares like with like. No test looks at a time."""

import json

import pytest

import podleap
from podleap.bench import calls, rollouts, suites
from podleap.bench.results import disagreeing
from podleap.bench.rollouts import multiply_adds
from podleap.bench.suites import Job, Plan
from ranks import command
from toy import noisy_waves


def test_a_users_model(toy_model, tmp_path):
    (tmp_path / "bench-mine.png").touch()
    printed = command("bench", toy_model, "-o", tmp_path, "--seconds=0").stdout
    report = json.loads((tmp_path / "bench.json").read_text())
    rollout, _, project, *_ = report["results"]
    assert {"podleap", "podleap, torchscript", "TorchScript", "PyTorch", "NumPy"} <= set(
        rollout["timings"]
    )
    assert max(rollout["errors"].values()) < 1e-5
    assert project["errors"]["podleap"] < 1e-6 < project["errors"]["podleap, int16"] < 1e-4
    assert "as fast as the fastest peer" in printed
    assert (rollout["sizes"]["steps"], "us a step" in printed) == (80, True)
    assert (tmp_path / "bench-rollout.png").read_bytes().startswith(b"\x89PNG")
    assert "already exists" in command("bench", toy_model, "-o", tmp_path, check=False).stderr
    again = ["bench", toy_model, "-o", tmp_path, "--overwrite", "--only=fields", "--seconds=0"]
    assert "without a launcher" in command(*again, ranks=2, check=False).stderr
    assert json.loads((tmp_path / "bench.json").read_text()) == report
    command(*again)
    assert [(tmp_path / f"bench-{name}.png").exists() for name in ("mine", "rollout")] == [
        True,
        False,
    ]


def test_a_shape_of_ones_own(tmp_path):
    shape = {"modes": 7, "window": 5, "ahead": 2, "steps": 9, "members": 3}
    options = (f"--{key}={value}" for key, value in shape.items())
    command(
        "bench",
        "--forecaster=pod-rdl",
        "--layers=2",
        *options,
        "--points=999",
        "--seconds=0",
        "-o",
        tmp_path,
    )
    rollout, project, *_ = json.loads((tmp_path / "bench.json").read_text())["results"]
    assert (rollout["job"].startswith("POD-rDL 2"), rollout["sizes"]) == (True, shape)
    assert project["sizes"] == {"points": 999, "modes": 7}


def test_only_numpy_loses_a_small_fluctuation_on_a_large_mean(tmp_path):
    model = podleap.fit({"p": 101325 + 0.01 * noisy_waves(100)["u"]}, 6, "linear")
    printed = command("bench", model.path, "--only=fields", "--seconds=0", "-o", tmp_path).stdout
    assert [line.split()[0] for line in printed.splitlines() if "DISAGREES" in line] == ["NumPy"]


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
    monkeypatch.setattr(rollouts, "has_bfloat16", lambda: True)
    monkeypatch.setattr(calls, "SHAPES", {2: (8, 8), 3: (4, 4, 4)})
    monkeypatch.setattr(calls.subprocess, "run", lambda *_, **__: None)
    results = list(suites.run_benchmark(Plan(sweep=True, budget=0), suites.PARTS, tmp_path))
    assert [name for result in results for name in disagreeing(result)] == []
    assert all(result.errors["podleap"] < 1e-5 for result in results[:7])
    assert {"podleap, int16", "podleap, bfloat16", "PyTorch, bfloat16"} < set(results[0].errors)
    assert "podleap, int16" not in results[6].errors
    assert all(result.errors for result in results if len(result.timings) > 1)
    assert len({result.part for result in results}) == 9
    assert not list(tmp_path.iterdir())


def test_a_model_of_a_forced_flow(waves, tmp_path):
    model = podleap.fit(waves, 6, "linear", period=0.73)
    results = list(suites.run_benchmark(Plan(model.path, budget=0), ["rollout"], tmp_path))
    assert "NumPy" in results[0].errors
    assert max(results[0].errors.values()) < 1e-5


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
