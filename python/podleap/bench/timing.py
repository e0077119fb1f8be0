"""Times contenders in turn, so that a machine that drifts treats them alike."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from podleap import _core

Call = Callable[[], object]

FEWEST_ROUNDS, MOST_ROUNDS = 3, 31
SHORTEST_SAMPLE = 2e-3
PEAK_ROUNDS = 400_000


@dataclass(frozen=True)
class Timing:
    """In seconds per call: the median and the quartiles."""

    median: float
    low: float
    high: float


@dataclass(frozen=True)
class Result:
    """One job, done by several contenders. Those whose names begin with "podleap" are ours."""

    part: str
    job: str
    timings: dict[str, Timing]
    errors: dict[str, float] = field(default_factory=dict)
    """Each contender's worst difference from float64, relative to the values' size."""
    ratios: dict[str, float] = field(default_factory=dict)
    """Of speeds, so more is better."""
    sizes: dict[str, int] = field(default_factory=dict)
    note: str = ""


def _seconds(call: Call, repeats: int) -> float:
    began = time.perf_counter()
    for _ in range(repeats):
        call()
    return (time.perf_counter() - began) / repeats


def race(contenders: Mapping[str, Call], budget: float) -> dict[str, Timing]:
    """Each contender gets about `budget` seconds, after a call to warm up."""
    repeats, samples = {}, dict[str, list[float]]()
    for name, call in contenders.items():
        call()
        repeats[name], samples[name] = int(SHORTEST_SAMPLE / _seconds(call, 1)) + 1, []
    for done in range(MOST_ROUNDS):
        for name, call in contenders.items():
            if done < FEWEST_ROUNDS or sum(samples[name]) * repeats[name] < budget:
                samples[name].append(_seconds(call, repeats[name]))
    return {
        name: Timing(*map(float, np.quantile(values, [0.5, 0.25, 0.75])))
        for name, values in samples.items()
    }


def at_peak() -> float:
    """A contender that only multiplies and adds. Returns its floating-point operations."""
    return _core.multiply_add(PEAK_ROUNDS)


def machine_limits(budget: float) -> dict[str, float]:
    values = np.ones(1 << 27, np.float32)
    timings = race({"peak": at_peak, "read": lambda: _core.read_all(values)}, budget)
    return {
        "peak_gflops": at_peak() / timings["peak"].median / 1e9,
        "read_gigabytes_per_second": values.nbytes / timings["read"].median / 1e9,
    }
