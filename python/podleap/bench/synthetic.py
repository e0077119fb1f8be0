"""Models of any size with random weights and modes. Speed does not depend on their values."""

from __future__ import annotations

import json
from dataclasses import replace
from pathlib import Path

import numpy as np

from podleap import _core
from podleap.arrays import Array
from podleap.forecasters.architecture import Architecture
from podleap.forecasters.forecaster import Forecaster
from podleap.layout import Layout

# Lets every state pass, so that a Coupler observes and leaps as scheduled.
CALIBRATION = dict.fromkeys(("largest_norm", "largest_residual", "largest_change"), 1e30) | {
    "largest_error": 1,
    "trajectory_snapshots": 0,
    "statistics_snapshots": 80,
    "stretch": 8,
    "smallest_activity": 0,
}


def persistence(modes: int) -> Forecaster:
    weights = np.append(np.eye(modes), np.zeros(modes)).astype(np.float32)
    return Forecaster(
        "linear", modes, 1, 1, None, Architecture("linear", modes, 1).layers(), weights
    )


def untrained(shape: Architecture) -> Forecaster:
    import torch

    from podleap.forecasters.networks.network import build_network, flat_weights
    from podleap.forecasters.networks.script import to_archive

    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        network = build_network(shape.layers(), shape.channels, shape.window)
    bare = Forecaster(shape.name, shape.channels, shape.window, shape.ahead, None, shape.layers())
    archive = to_archive(network, shape.window, shape.channels)
    return replace(bare, weights=flat_weights(network), archive=archive)


def write_model(path: Path, layout: Layout, forecaster: Forecaster) -> Path:
    size, modes, rng = layout.size, forecaster.modes, np.random.default_rng(0)
    writer = _core.FolderWriter(path, None, True)

    def add(name: str, row: Array) -> None:
        writer.append(name, row[None], [(0, len(row))], len(row))

    mean = np.zeros(size)
    for one in layout.values():
        mean[one.points] = one.multiplicity == 1
    add("mean", mean)
    for name in ("weights", "anomaly_weights", "library"):
        add(name, np.full(size, name != "library", np.float32))
    # Shifted copies of one random row are as good as orthogonal, and quicker to make.
    # Their norm is 1/2, so that repeated leaps cannot amplify the state.
    row = (rng.random(size + modes, np.float32) - 0.5) * np.float32(np.sqrt(3 / size))
    for mode in range(modes):
        add("modes", row[mode : mode + size])
    add("library_coefficients", np.zeros(modes))
    recorded = forecaster.window + 200
    writer.append("coefficients", rng.normal(size=(recorded, modes)), [(0, modes)], modes)
    writer.append("times", np.arange(recorded, dtype=float)[:, None], [(0, 1)], 1)
    add("parameters", forecaster.weights)
    writer.write_file("forecaster.pt", forecaster.archive)
    sections = {
        "forecaster": forecaster.section,
        "calibration": CALIBRATION,
        "interval": 1,
        "spans": [[0, recorded, recorded]],
    }
    writer.publish(json.dumps(layout.to_manifest() | sections | {"kind": "model"}))
    return path
