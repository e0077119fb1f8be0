"""evaluate, forecast, export and report on several ranks, and in little memory."""

import json
import subprocess
import sys

import h5py
import numpy as np
import pytest

import podleap
from ranks import command
from toy import Toy

SHAPE = (24, 20, 6)
JET = ("--streamwise=0", "--cross-stream=1", "--homogeneous=2")


class Staggered:
    """A jet with waves on it, each component on its own faces."""

    def __init__(self, shape=SHAPE, waves=3):
        self.time, self.waves = 0.0, waves
        shapes = np.add(shape, np.eye(3, dtype=int))
        self.state = dict(zip("uvw", map(np.zeros, shapes), strict=True))
        self.step(0)

    def fields(self):
        return [podleap.Field(name, one, group="velocity") for name, one in self.state.items()]

    def stable_dt(self):
        return 1.0

    def step(self, dt):
        self.time += dt
        for number, values in enumerate(self.state.values()):
            x, y, z = np.ix_(*(np.linspace(0, 1, extent) for extent in values.shape))
            phases = (n * (6 * x + z - 0.37 * self.time / n**0.5) for n in range(1, self.waves + 1))
            waves = sum(np.sin(phase + number) for phase in phases)
            values[...] = np.exp(-30 * (y - 0.5) ** 2) * (2 + 0.1 * waves)

    def resume(self):
        pass


@pytest.fixture(scope="module")
def flow(tmp_path_factory):
    folder = tmp_path_factory.mktemp("staggered")
    podleap.record(Staggered(), folder / "data", interval=1, snapshots=200)
    model = podleap.fit(folder / "data", 4, "linear", output=folder / "model")
    coupler, solver = podleap.Coupler(model), Staggered()
    for name, values in solver.state.items():
        coupler.bind(name, values, group="velocity")
    coupler.set("log", folder / "log.jsonl")
    coupler.set("leap_snapshots", 0)
    for _ in range(38):
        solver.step(1)
        coupler.advance(solver.time)
    return folder


def datasets(path):
    found = {}
    with h5py.File(path) as file:
        file.visititems(
            lambda name, one: found.update({name: one[()]} if hasattr(one, "shape") else {})
        )
    return found


def numbers(value):
    if isinstance(value, dict):
        return [number for member in value.values() for number in numbers(member)]
    if isinstance(value, list):
        return [number for member in value for number in numbers(member)]
    return [value] if isinstance(value, float | int) else []


def arguments(name, flow):
    model, data, log = flow / "model", flow / "data", flow / "log.jsonl"
    return {
        "evaluate": ["evaluate", model, data, "--steps=6", *JET],
        "report": ["report", log, model, "--reference", data, *JET],
        "forecast": ["forecast", model, data, "--steps=7"],
        "data": ["export", data, "--times=:7"],
        "model": ["export", model],
        "run": ["export", log, model, "--times=:7"],
    }[name]


@pytest.mark.parametrize("name", ["evaluate", "report", "forecast", "data", "model", "run"])
def test_two_ranks_with_little_memory_give_the_same(name, flow, tmp_path):
    results = []
    for ranks, memory in ((1, "1G"), (2, "1M")):
        output = tmp_path / str(ranks) / "out.h5"
        done = command(*arguments(name, flow), "-o", output, "--memory", memory, ranks=ranks)
        if name == "evaluate":
            found = {"metrics": numbers(json.loads((output / "metrics.json").read_text()))}
        else:
            found = datasets(output / "statistics.h5" if name == "report" else output)
        results.append((found, done.stdout.replace(str(output.parent), "")))
    (whole, said), (shared, said_shared) = results
    assert whole.keys() == shared.keys()
    for key, values in whole.items():
        np.testing.assert_allclose(shared[key], values, rtol=1e-4, atol=1e-5, err_msg=key)
    assert name == "evaluate" or said == said_shared


def test_a_forecast_and_a_report_hold_the_flows_own_values(flow, tmp_path):
    model, fields = podleap.load(flow / "model"), podleap.open_snapshots(flow / "data")
    command(*arguments("forecast", flow), "-o", tmp_path / "future.h5", "--memory=1M")
    history = model.project(fields.fields(slice(-model.window, None)))
    for name, expected in model.reconstruct(model.rollout(history, 7)).items():
        np.testing.assert_allclose(datasets(tmp_path / "future.h5")[name], expected, atol=1e-4)
    run = podleap.load_run(flow / "log.jsonl", model)
    summary = podleap.report_run(run, tmp_path, reference=fields, memory="1M")
    states = fields.read().astype(float)
    expected = np.linalg.norm(states[:140].std(0) - states.std(0)) / np.linalg.norm(states.std(0))
    found = summary["statistics"]["training snapshots alone"]["difference"]["rms_field"]
    assert found == pytest.approx(expected, rel=1e-3)


def test_an_altered_model_fails_on_all_ranks_and_leaves_nothing(flow, tmp_path):
    podleap.load(flow / "model").save(tmp_path / "model")
    with (tmp_path / "model" / "modes.npy").open("r+b") as file:
        file.seek(-8, 2)
        file.write(b"\1\2\3\4")
    given = flow / "log.jsonl", tmp_path / "model"
    done = command("export", *given, "-o", tmp_path / "out.h5", ranks=2, check=False)
    assert (done.returncode, done.stderr.count("was altered")) == (1, 1)
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


def test_memory_does_not_grow_with_the_fields(tmp_path):
    program = """
import sys
from podleap.cli import app
model, data, out = sys.argv[1:]
given = [model, data, "--steps=2"]
for number, words in enumerate([["forecast", *given], ["export", model], ["evaluate", *given]]):
    app([*words, "--memory=8M", "-o", f"{out}{number}.h5"], standalone_mode=False)
print(1024 * int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]))
"""
    peaks, random = [], np.random.default_rng(0)
    for planes in (2, 50):
        folder = tmp_path / str(planes)
        recorder = podleap.Recorder(folder / "data", interval=1)
        recorder.bind("u", values := np.empty((planes, 100, 100), np.float32))
        for time in range(38):
            random.random(out=values, dtype=np.float32)
            recorder.record(time)
        podleap.fit(folder / "data", 25, "linear", window=1, output=folder / "model")
        words = [sys.executable, "-c", program, folder / "model", folder / "data", folder / "out"]
        peaks.append(int(subprocess.check_output(words, text=True).split()[-1]))
    assert peaks[1] - peaks[0] < 0.25 * (folder / "model" / "modes.npy").stat().st_size


def test_a_loaded_run_stays_as_it_was_when_the_run_goes_on(toy_model, tmp_path):
    first = podleap.run_hybrid(Toy(), toy_model, 20, output=tmp_path)
    loaded = podleap.load_run(tmp_path)
    podleap.run_hybrid(Toy(), toy_model, 90, output=tmp_path, resume=True)
    assert np.array_equal(loaded.dns.mean, first.dns.mean)
