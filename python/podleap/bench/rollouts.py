"""Rollouts on each engine, beside other runtimes."""

from __future__ import annotations

import json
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


def _phase(section: dict[str, Any], length: int) -> Array:
    """The channels of a forcing, if any, for a history that ends at the time 0."""
    if not (forcing := section["forcing"]):
        return np.zeros((length, 0))
    angle = 2 * np.pi * (np.arange(length) + 1 - section["window"]) / forcing["snapshots"]
    return np.column_stack([np.cos(angle), np.sin(angle)])


def _roll(network: Network, history: Array, phase: Array, steps: int, ahead: int) -> Array:
    members, window, modes = history.shape
    sequence = np.empty((members, len(phase), modes + phase.shape[1]), np.float32)
    sequence[:, :window, :modes], sequence[:, :, modes:] = history, phase
    for first in range(0, steps, ahead):
        prediction = network(sequence[:, first : first + window])
        sequence[:, first + window : first + window + ahead, :modes] = prediction[..., :modes]
    return sequence[:, window : window + steps, :modes]


def _error(exact: Network, history: Array, phase: Array, future: Array, ahead: int) -> float:
    """Each step of the last member against float64, given the contender's own preceding window."""
    sequence, modes = np.concatenate([history[-1], future[-1]]).astype(float), history.shape[2]
    channels = np.hstack([sequence, phase[: len(sequence)]])
    windows = sliding_window_view(channels[:-1], history.shape[1], axis=0)[::ahead]
    expected = exact(windows[:MOST_WINDOWS_CHECKED].swapaxes(1, 2).copy())[..., :modes]
    expected = expected.reshape(-1, modes)[: future.shape[1]]
    return float(np.abs(expected - future[-1, : len(expected)]).max() / sequence.std())


def has_bfloat16() -> bool:
    return "avx512_bf16" in Path("/proc/cpuinfo").read_text()


def _precisions(layers: list[Layer] | None) -> list[str]:
    """Those of 16 bits that could be faster."""
    if '"lstm"' not in json.dumps(layers):
        return []
    return ["int16", "bfloat16"] if has_bfloat16() else ["int16"]


def _engines(path: Path, threads: int, layers: list[Layer] | None, device: str) -> dict[str, Model]:
    engines = {"podleap": load(path)}
    engines |= {f"podleap, {one}": load(path, precision=one) for one in _precisions(layers)}
    if device != "cpu":
        engines[f"podleap, {device}"] = load(path, device=device)
    if layers is not None:
        engines["podleap, torchscript"] = load(path, "torchscript")
        if threads > 1:
            engines[f"podleap, {threads} threads"] = load(path, threads=threads)
        if _core.instruction_set() == "avx512":
            with patch.dict(os.environ, PODLEAP_INSTRUCTION_SET="avx2"):
                engines["podleap, AVX2"] = narrow = load(path)
                narrow.rollout(np.zeros((narrow.window, narrow.modes)), 1, time=0)  # Loads it.
    return engines


def time_rollout(
    path: Path, job: str, steps: int, members: int, threads: int, budget: float, device: str
) -> Result:
    model = Model(path)
    section, fitted = model.manifest["forecaster"], "coefficients" in model.manifest["arrays"]
    known = (
        model.array("coefficients", slice(model.window))
        if fitted
        else np.random.default_rng(0).normal(size=(model.window, model.modes))
    )
    history, layers = np.repeat(known[None], members, axis=0), section["layers"]
    built_in = layers is not None
    phase = _phase(section, model.window + steps + model.ahead)
    runs: dict[str, Callable[[], Array]] = {
        name: partial(engine.rollout, history, steps, time=0 if model.period else None)
        for name, engine in _engines(path, threads if members > 1 else 1, layers, device).items()
    }
    channels = model.modes + phase.shape[1]
    peers, exact = peers_of(model, members, channels, "bfloat16" in _precisions(layers))
    runs |= {
        name: partial(_roll, peer, history, phase, steps, model.ahead)
        for name, peer in peers.items()
    }
    errors = {name: _error(exact, history, phase, run(), model.ahead) for name, run in runs.items()}

    timings = race(runs | {"peak": at_peak}, budget)
    peak = at_peak() / timings.pop("peak").median
    seconds = {name: timing.median for name, timing in timings.items()}
    fastest = min(seconds[name] for name in peers if "bfloat16" not in name)
    fastest_narrow = min((seconds[name] for name in peers if "bfloat16" in name), default=None)
    at_best = 2 * members * multiply_adds(section, steps) / peak if built_in else None
    pairs = {
        "over_fastest_peer": (fastest, seconds["podleap"]),
        "avx2_over_fastest_peer": (fastest, seconds.get("podleap, AVX2")),
        "int16_over_fastest_peer": (fastest, seconds.get("podleap, int16")),
        "bfloat16_over_fastest_peer": (fastest, seconds.get("podleap, bfloat16")),
        "bfloat16_over_bfloat16_peer": (fastest_narrow, seconds.get("podleap, bfloat16")),
        "of_peak": (at_best, seconds["podleap"]),
        "libtorch_over_python": (seconds["TorchScript"], seconds.get("podleap, torchscript")),
        "device_over_cpu": (seconds["podleap"], seconds.get(f"podleap, {device}")),
        "threads_over_one": (seconds["podleap"], seconds.get(f"podleap, {threads} threads")),
    }
    ratios = {name: slow / fast for name, (slow, fast) in pairs.items() if slow and fast}
    sizes = {key: section[key] for key in ("modes", "window", "ahead")} | {
        "steps": steps,
        "members": members,
    }
    note = (
        ""
        if built_in
        else "podleap runs this module on LibTorch, so that is the only peer and the oracle."
    )
    return Result("rollout", job, timings, errors, ratios, sizes, note)
