"""Reads a Coupler's log."""

from __future__ import annotations

import json
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from podleap._core import Error
from podleap.arrays import Matrix
from podleap.outputs import PathLike


@dataclass(frozen=True, repr=False)
class Log:
    events: list[dict[str, Any]]
    times: Matrix
    coefficients: Matrix
    rom: NDArray[np.bool_]
    """True for a forecast snapshot, false for one that the solver computed."""
    unverified: list[float]
    """When each leap began whose probation a restart from the host's own files cut short."""
    foreign: int = 0
    """How many events were left out, since they belong to other models."""


def _events_in(path: PathLike, length: int | None) -> list[dict[str, Any]]:
    *lines, _unfinished = Path(path).read_bytes()[:length].split(b"\n")
    events: list[dict[str, Any]] = []
    for number, line in enumerate(lines, 1):
        try:
            event = json.loads(line)
            start = event["start"] - 1e-12 * abs(event["start"])
        except (ValueError, KeyError, TypeError):
            raise Error(f"line {number} of {path} is not an event of a Coupler.") from None
        # A host that starts again from an earlier time replaces what it logged after that.
        while events and event["kind"] != "rollback" and events[-1]["time"] >= start:
            events.pop()
        events.append(event)
    return events


def read_log(path: PathLike, length: int | None = None, basis: str | None = None) -> Log:
    """The events in its first `length` bytes, and the snapshots that stand: none from a leap that
    was rolled back or is still on probation.

    A Coupler that learns may log several models. `basis` is that of the one wanted, and by default
    the last. Events without a model are then left out.
    """
    every = _events_in(path, length)
    wanted = basis or next((one["basis"] for one in reversed(every) if one.get("basis")), "")
    events = [one for one in every if one.get("basis", wanted) == wanted]
    foreign = sum(one.get("basis", wanted) not in (wanted, "") for one in every)
    standing: list[tuple[float, list[float], bool]] = []
    pending: list[tuple[float, list[float], bool]] = []
    unverified = [
        next(leap for leap in reversed(events[: number + 1]) if leap["kind"] == "leap")["start"]
        for number, (event, following) in enumerate(pairwise(events))
        if event["on_probation"]
        and not (following["on_probation"] or following["kind"] in ("commit", "rollback"))
    ]
    for event in events:
        if event["kind"] == "rollback":
            pending = []
            continue
        rows = event["coefficients"]
        (pending or standing).append((event["start"], rows[0], False))
        times = np.linspace(event["start"], event["time"], len(rows))
        pending += [(time, row, True) for time, row in zip(times[1:], rows[1:], strict=True)]
        if not event["on_probation"]:
            standing += pending
            pending = []
    times, coefficients, rom = (np.array([row[part] for row in standing]) for part in range(3))
    return Log(events, times, coefficients, rom.astype(bool), unverified, foreign)
