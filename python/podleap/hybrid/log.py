"""Reads a Coupler's log, whichever language its host is written in."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from podleap.arrays import Matrix
from podleap.outputs import PathLike


@dataclass(frozen=True)
class Log:
    events: list[dict[str, Any]]
    times: Matrix
    coefficients: Matrix
    rom: NDArray[np.bool_]
    """True for a forecast snapshot, false for one that the solver computed."""


def read_log(path: PathLike) -> Log:
    """Every event, and the snapshots that stand: none from a leap that was not committed."""
    *lines, _unfinished = Path(path).read_text(encoding="utf-8").split("\n")
    events = [json.loads(line) for line in lines]
    standing: list[tuple[float, list[float], bool]] = []
    pending: list[tuple[float, list[float], bool]] = []
    for event in events:
        if event["kind"] == "rollback":
            pending = []
            continue
        rows = event["coefficients"]
        (pending or standing).append((event["start"], rows[0], False))
        times = np.linspace(event["start"], event["time"], len(rows))
        pending += [(time, row, True) for time, row in zip(times[1:], rows[1:], strict=True)]
        if event["kind"] == "commit":
            standing, pending = standing + pending, []
    times, coefficients, rom = (np.array([row[part] for row in standing]) for part in range(3))
    return Log(events, times, coefficients, rom.astype(bool))
