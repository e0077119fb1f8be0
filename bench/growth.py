"""The commands at one size and at ten times that, on one rank and on two.

    python bench/growth.py FOLDER

All but the fit run with --memory 100M, under a cap on each process's data that is half the size of
the larger model's modes.
"""

import resource
import shutil
import subprocess
import sys
import time
from pathlib import Path

import h5py
import numpy as np

import podleap
from podleap.export.hdf5 import Target
from podleap.export.products import export_snapshots

FOLDER, SNAPSHOTS, OBSERVED, CAP = Path(sys.argv[1]) / "growth", 60, 20, 600 << 20
TINY_SNAPSHOTS = 100_000
BIN = Path(sys.executable).parent
DATA, MODEL, LOG, OUTPUT = (FOLDER / name for name in ("data", "model", "log.jsonl", "out.h5"))
JET = ["--streamwise=0", "--cross-stream=1", "--homogeneous=2"]
COMMANDS = {
    "evaluate": ["evaluate", MODEL, DATA, "--steps=8", *JET],
    "forecast": ["forecast", MODEL, DATA, "--steps=20"],
    "export": ["export", DATA, "--times=:20"],
    "report": ["report", LOG, MODEL, *JET],
}


def show(target: podleap.Recorder | podleap.Coupler, planes: int) -> np.ndarray:
    state = np.empty((3, planes, 200, 100), np.float32)
    for name, values in zip("uvw", state, strict=True):
        target.bind(name, values)
    return state


def fill(state: np.ndarray, number: int) -> None:
    np.random.default_rng(number).random(out=state, dtype=np.float32)
    state[0] += 5 * np.exp(-(np.linspace(-3, 3, 200, dtype=np.float32)[:, None] ** 2))


def seconds(words: list[object], ranks: int = 1, cap: int = resource.RLIM_INFINITY) -> float:
    launcher = [BIN / "mpiexec", "-n", ranks] if ranks > 1 else []
    began = time.perf_counter()
    subprocess.run(
        list(map(str, [*launcher, BIN / "podleap", *words])),
        check=True,
        capture_output=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (cap, cap)),
    )
    return time.perf_counter() - began


def prepare(planes: int) -> None:
    recorder = podleap.Recorder(DATA, interval=1)
    state = show(recorder, planes)
    for number in range(SNAPSHOTS):
        fill(state, number)
        recorder.record(number)
    fitting = seconds(["fit", DATA, "--forecaster=linear", "--window=1", "-o", MODEL])
    size = (MODEL / "modes.npy").stat().st_size
    print(f"{state.size:.2g} values, {size / 1e9:.2f} GB of modes: fit {fitting:.1f} s", flush=True)
    coupler = podleap.Coupler(MODEL)
    coupler.set("log", LOG)
    coupler.set("leap_snapshots", 0)
    state = show(coupler, planes)
    for number in range(OBSERVED):
        fill(state, number)
        coupler.advance(number)
    began = time.perf_counter()
    with h5py.File(FOLDER / "plain.h5", "w") as file:
        dataset = file.create_dataset("all", (20, *state.shape), state.dtype)
        for number in range(20):
            dataset[number] = state
    print(f"  a plain write of as much as the export: {time.perf_counter() - began:.1f} s")


def export_tiny_snapshots() -> None:
    values = np.random.default_rng(0).random((TINY_SNAPSHOTS, 8, 8), np.float32)
    data, times = podleap.open_snapshots({"q": values}, interval=1), [time.perf_counter()]
    export_snapshots(data, Target(OUTPUT))
    times.append(time.perf_counter())
    for parts in ([slice(None)], range(TINY_SNAPSHOTS)):
        with h5py.File(FOLDER / f"plain-{len(parts)}.h5", "w") as file:
            dataset = file.create_dataset("q", values.shape, values.dtype)
            for part in parts:
                dataset[part] = values[part]
        times.append(time.perf_counter())
    export, at_once, in_turn = 1e6 * np.diff(times) / TINY_SNAPSHOTS
    print(f"64 values export in {export:.1f} us a snapshot. A plain write takes {at_once:.2f} us,")
    print(f"  or {in_turn:.0f} us with a call for each.")


for planes in (21, 210):
    shutil.rmtree(FOLDER, ignore_errors=True)
    prepare(planes)
    for name, words in COMMANDS.items():
        cells = []
        for ranks in (1, 2):
            cells.append(seconds([*words, "--memory=100M", "-o", OUTPUT], ranks, CAP))
            shutil.rmtree(OUTPUT) if OUTPUT.is_dir() else OUTPUT.unlink()
            OUTPUT.with_suffix(".xdmf").unlink(missing_ok=True)
        print(f"  {name}: {cells[0]:.1f} s, and {cells[1]:.1f} s on two ranks", flush=True)
export_tiny_snapshots()
shutil.rmtree(FOLDER)
