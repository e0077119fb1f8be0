"""Rollouts on each engine, beside other runtimes."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from podleap import _core
from podleap.arrays import Array
from podleap.bench.peers import Network, peers_of
from podleap.bench.timing import Result, at_peak, race
from podleap.forecasters.architecture import Layer
from podleap.model import Model, load

MOST_WINDOWS_CHECKED = 80


def multiply_adds(section: dict[str, Any], steps: int) -> float:
    """The fewest that a rollout needs: work that overlapping windows share counts once."""
    window, ahead = section["window"], section["ahead"]
    calls = -(-steps // ahead)
    snapshots, found = min(window + (calls - 1) * ahead, calls * window), []

    def walk(layers: list[Layer], width: int) -> int:
        for layer in layers:
            kind, outputs = layer["type"], layer.get("outputs", width)
            if kind == "residual":
                walk(layer.get("shortcut", []), width)
                outputs = walk(layer["layers"], width)
            elif kind in ("flatten", "reshape"):
                outputs = width * window if kind == "flatten" else width // layer["steps"]
            found.append((kind, width, outputs))
            width = outputs
        return width

    walk(section["layers"], section["modes"])
    total, rows, lstms = 0, snapshots, sum(kind == "lstm" for kind, *_ in found)
    for kind, inputs, outputs in found:
        total += rows * inputs * outputs * {"linear": 1, "lstm": 4}.get(kind, 0)
        if kind == "lstm":
            total, lstms = total + calls * window * 4 * outputs**2, lstms - 1
            rows = calls * window if lstms else calls
        rows = {"flatten": calls, "reshape": calls * ahead}.get(kind, rows)
    return total


def _roll(network: Network, history: Array, steps: int, ahead: int) -> Array:
    members, window, modes = history.shape
    sequence = np.empty((members, window + steps + ahead, modes), np.float32)
    sequence[:, :window] = history
    for first in range(0, steps, ahead):
        sequence[:, first + window : first + window + ahead] = network(
            sequence[:, first : first + window]
        )
    return sequence[:, window : window + steps]


def _error(exact: Network, history: Array, future: Array, ahead: int) -> float:
    """Each step of the last member against float64, given the contender's own preceding window."""
    sequence = np.concatenate([history[-1], future[-1]]).astype(float)
    windows = sliding_window_view(sequence[:-1], history.shape[1], axis=0)[::ahead]
    expected = exact(windows[:MOST_WINDOWS_CHECKED].swapaxes(1, 2).copy()).reshape(
        -1, sequence.shape[1]
    )
    count = min(len(expected), future.shape[1])
    return float(np.abs(expected[:count] - future[-1, :count]).max() / sequence.std())


def _engines(path: Path, members: int, built_in: bool) -> dict[str, Model]:
    engines = {"podleap": load(path)}
    if built_in:
        engines["podleap, torchscript"] = load(path, "torchscript")
        if members > 1:
            engines["podleap, 2 threads"] = load(path, threads=2)
        if _core.instruction_set() == "avx512":
            with patch.dict(os.environ, PODLEAP_INSTRUCTION_SET="avx2"):
                engines["podleap, AVX2"] = narrow = load(path)
                narrow.rollout(np.zeros((narrow.window, narrow.modes)), 1, time=0)  # Loads it.
    return engines


def time_rollout(path: Path, job: str, steps: int, members: int, budget: float) -> Result:
    model = Model(path)
    section, fitted = model.manifest["forecaster"], "coefficients" in model.manifest["arrays"]
    known = (
        model.array("coefficients", slice(model.window))
        if fitted
        else np.random.default_rng(0).normal(size=(model.window, model.modes))
    )
    history, forced = np.repeat(known[None], members, axis=0), bool(section["forcing"])
    runs: dict[str, Callable[[], Array]] = {
        name: partial(engine.rollout, history, steps, time=0 if forced else None)
        for name, engine in _engines(path, members, section["layers"] is not None).items()
    }
    errors = {}
    if not forced:  # Otherwise the peers would need podleap's code for the phase.
        peers, exact = peers_of(model, members)
        runs |= {
            name: partial(_roll, peer, history, steps, model.ahead) for name, peer in peers.items()
        }
        errors = {name: _error(exact, history, run(), model.ahead) for name, run in runs.items()}

    timings = race(runs | {"peak": at_peak}, budget)
    peak = at_peak() / timings.pop("peak").median
    seconds = {name: timing.median for name, timing in timings.items()}
    fastest = min((value for name, value in seconds.items() if "podleap" not in name), default=None)
    pairs = {
        "over the fastest peer": (fastest, seconds["podleap"]),
        "the same with AVX2": (fastest, seconds.get("podleap, AVX2")),
        "of peak": (
            section["layers"] and 2 * members * multiply_adds(section, steps) / peak,
            seconds["podleap"],
        ),
        "LibTorch from C++ over Python": (
            seconds.get("TorchScript"),
            seconds.get("podleap, torchscript"),
        ),
        "2 threads over 1": (seconds["podleap"], seconds.get("podleap, 2 threads")),
    }
    ratios = {name: slow / fast for name, (slow, fast) in pairs.items() if slow and fast}
    return Result("rollout", job, timings, errors, ratios)
