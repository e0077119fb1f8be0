"""What is timed: a user's model, the paper's shapes, or a wide sweep."""

from __future__ import annotations

import tempfile
import warnings
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from podleap._core import Error
from podleap.bench.calls import time_calls
from podleap.bench.fields import time_fields
from podleap.bench.synthetic import persistence, untrained, write_model
from podleap.bench.timing import Result
from podleap.forecasters.architecture import DEFAULT_DEPTH, DEFAULT_WIDTH, Architecture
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
        changed = (
            f"{key} {value}"
            for key, value in vars(self).items()
            if value != usual[key] or key == "steps"
        )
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


@dataclass(frozen=True)
class Plan:
    """Either a model, or synthetic ones: of the usual shapes, or of one that `shape` changes."""

    model: Path | None = None
    sweep: bool = False
    shape: dict[str, Any] = field(default_factory=dict)
    threads: int = 2
    budget: float = 0.3
    """The seconds that each contender gets for each job."""
    device: str = "cpu"

    def __post_init__(self) -> None:
        if (self.sweep and (self.model or self.shape)) or (
            self.model and self.shape.keys() - {"steps", "members"}
        ):
            raise Error(
                "--sweep takes neither a model nor a shape, and a model only --steps and --members."
            )
        if self.shape.get("forecaster", "pod-dl") not in DEFAULT_WIDTH:
            raise Error(f"--forecaster must be one of {', '.join(DEFAULT_WIDTH)}.")

    @property
    def usual_parts(self) -> Collection[str]:
        if self.model or "points" in self.shape:
            return PARTS[:2]
        return PARTS[:1] if self.shape else PARTS

    @property
    def jobs(self) -> list[Job]:
        if not self.shape:
            return [*PAPER, *(SWEEP if self.sweep else [replace(PAPER[0], members=MEMBERS)])]
        sizes = {key: value for key, value in self.shape.items() if key != "points"}
        kind = sizes.pop("forecaster", "pod-dl")
        depth = sizes.pop("layers", DEFAULT_DEPTH.get(kind, 1))
        return [Job(kind, depth, **{"width": DEFAULT_WIDTH[kind] or Job.width} | sizes)]

    @property
    def fields(self) -> list[tuple[tuple[int, ...], int]]:
        if not self.shape:
            return [*USUAL_FIELDS, *(SWEPT_FIELDS if self.sweep else [])]
        shape, modes = USUAL_FIELDS[0]
        return [
            (
                (self.shape["points"],) if "points" in self.shape else shape,
                self.shape.get("modes", modes),
            )
        ]


def _rollouts(plan: Plan, folder: Path) -> Iterator[Result]:
    from podleap.bench.rollouts import time_rollout  # Imports torch, which threadpoolctl must see.

    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        if plan.model:
            model, steps = Model(plan.model), plan.shape.get("steps", STEPS)
            name = f"{model.name}, window {model.window}, modes {model.modes}, steps {steps}"
            for members in [plan.shape["members"]] if "members" in plan.shape else [1, MEMBERS]:
                yield time_rollout(
                    plan.model,
                    f"{name}, members {members}",
                    steps,
                    members,
                    plan.threads,
                    plan.budget,
                    plan.device,
                )
            return
        for job in plan.jobs:
            layout = Layout([FieldLayout("q", (job.modes,))])
            path = write_model(folder / "model", layout, untrained(job.shape))
            yield time_rollout(
                path, str(job), job.steps, job.members, plan.threads, plan.budget, plan.device
            )


def _fields(plan: Plan, folder: Path) -> Iterator[Result]:
    if plan.model:
        yield from time_fields(plan.model, plan.threads, plan.budget, layouts=True)
        return
    for number, (shape, modes) in enumerate(plan.fields):
        path = write_model(folder / "model", Layout([FieldLayout("q", shape)]), persistence(modes))
        yield from time_fields(path, plan.threads, plan.budget, layouts=number == 0)


def run_benchmark(plan: Plan, parts: Collection[str], scratch: Path) -> Iterator[Result]:
    with tempfile.TemporaryDirectory(prefix=".podleap-", dir=scratch) as name, threadpool_limits(1):
        folder = Path(name)
        if "rollout" in parts:
            yield from _rollouts(plan, folder)
        if "fields" in parts:
            yield from _fields(plan, folder)
        if "calls" in parts:
            yield from time_calls(folder, plan.budget)
