"""What is timed: a user's model, the paper's shapes, or a wide sweep."""

from __future__ import annotations

import tempfile
import warnings
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from threadpoolctl import threadpool_limits

from podleap.bench.calls import time_calls
from podleap.bench.fields import time_fields
from podleap.bench.synthetic import persistence, untrained, write_model
from podleap.bench.timing import Result
from podleap.forecasters.architecture import Architecture
from podleap.layout import FieldLayout, Layout
from podleap.model import Model

PARTS = ("rollout", "fields", "calls")
STEPS, MEMBERS = 80, 8


@dataclass(frozen=True)
class Job:
    kind: str
    depth: int = 1
    width: int = 64
    window: int = 64
    ahead: int = 1
    modes: int = 25
    steps: int = STEPS
    members: int = 1

    @property
    def shape(self) -> Architecture:
        return Architecture(self.kind, self.modes, self.window, self.ahead, self.depth, self.width)

    def __str__(self) -> str:
        usual = vars(Job(self.kind, self.depth))
        changed = (f"{key} {value}" for key, value in vars(self).items() if value != usual[key])
        return ", ".join([self.shape.name, *changed])


PAPER = [Job("pod-dl", n) for n in (1, 3, 5)] + [Job("pod-rdl", n) for n in (3, 5, 7)]
CHANGES = [
    *({"width": n} for n in (32, 50, 128, 256)),
    *({"window": n} for n in (8, 128)),
    *({"modes": n} for n in (5, 500)),
    *({"steps": n} for n in (1, 2, 5, 1000)),
    *({"members": n} for n in (4, 32)),
    {"ahead": 5},
    {"ahead": 5, "window": 8, "width": 256},
    {"steps": 1, "members": 32},
    {"steps": 1, "width": 199},
]
SWEEP = [replace(base, **change) for base in (PAPER[0], PAPER[3]) for change in CHANGES] + [  # type: ignore[arg-type]
    Job(kind, width=width, window=8, modes=modes, members=members)
    for kind, width in (("linear", 64), ("linear-mlp", 512))
    for modes, members in ((25, 1), (500, 1), (125, 32))
]
# A field's shape, and the modes.
USUAL_FIELDS = [((160, 100, 125), 25)]
SWEPT_FIELDS = [
    ((100, 100), 25),
    ((400, 250), 25),
    ((500, 300, 200), 25),
    ((160, 100, 125), 5),
    ((100, 100, 100), 125),
    ((500, 400), 500),
]


def _rollouts(model: Path | None, folder: Path, sweep: bool, budget: float) -> Iterator[Result]:
    from podleap.bench.rollouts import time_rollout  # Imports torch, which threadpoolctl must see.

    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        if model:
            name = Model(model).name
            yield time_rollout(model, name, STEPS, 1, budget)
            yield time_rollout(model, f"{name}, members {MEMBERS}", STEPS, MEMBERS, budget)
            return
        for job in [*PAPER, *(SWEEP if sweep else [replace(PAPER[0], members=MEMBERS)])]:
            layout = Layout([FieldLayout("q", (job.modes,))])
            path = write_model(folder / "model", layout, untrained(job.shape))
            yield time_rollout(path, str(job), job.steps, job.members, budget)


def _fields(model: Path | None, folder: Path, sweep: bool, budget: float) -> Iterator[Result]:
    if model:
        opened = Model(model)
        yield from time_fields(
            model, f"{opened.layout.size} points, {opened.modes} modes", budget, layouts=True
        )
        return
    for shape, modes in USUAL_FIELDS + (SWEPT_FIELDS if sweep else []):
        layout = Layout([FieldLayout("q", shape)])
        path = write_model(folder / "model", layout, persistence(modes))
        yield from time_fields(
            path,
            f"{layout.size} points, {modes} modes",
            budget,
            layouts=(shape, modes) in USUAL_FIELDS,
        )


def run_benchmark(
    model: Path | None, parts: Collection[str], sweep: bool, budget: float, scratch: Path
) -> Iterator[Result]:
    """`budget` is the seconds that each contender gets for each job."""
    with tempfile.TemporaryDirectory(prefix=".podleap-", dir=scratch) as name, threadpool_limits(1):
        folder = Path(name)
        if "rollout" in parts:
            yield from _rollouts(model, folder, sweep, budget)
        if "fields" in parts:
            yield from _fields(model, folder, sweep, budget)
        if "calls" in parts:
            yield from time_calls(folder, budget)
