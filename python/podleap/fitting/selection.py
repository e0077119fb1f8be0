"""Trains the forecaster that was asked for, or several, and chooses."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from podleap._core import Error
from podleap.fitting.long_run import (
    MEMBERS,
    STEPS,
    Climate,
    Drift,
    affordable_members,
    noisy_rollouts,
    with_noise,
)
from podleap.forecasters.architecture import DEFAULT_DEPTH, DEFAULT_WIDTH, Architecture
from podleap.forecasters.forecaster import Forecaster, Validation
from podleap.forecasters.linear import default_windows, fit_linear, score
from podleap.forecasters.series import Matrix, Series
from podleap.metrics.errors import SKILFUL
from podleap.parallel import Team

if TYPE_CHECKING:
    from podleap.forecasters.learning.teaching import Lesson

PAPER_WINDOW = 64
AUTO_WINDOW = 16
# A network must beat the simpler model by this factor, and be no worse wherever that has skill.
WORTHWHILE = 0.98

# Below this error the linear model leaves a network nothing to gain.
SOLVED = 2e-3


@dataclass(frozen=True)
class Request:
    """The arguments of `fit` that describe the forecaster."""

    forecaster: Any = "auto"
    layers: int | None = None
    width: int | None = None
    window: int | None = None
    ahead: int = 1

    @property
    def kind(self) -> str:
        if not isinstance(self.forecaster, str | os.PathLike):
            return "module"
        name = str(self.forecaster).lower()
        return name if name == "auto" or name in DEFAULT_WIDTH else "file"

    def check(self) -> None:
        for name, most in (("layers", 64), ("width", 4096), ("window", 4096), ("ahead", 1024)):
            if (value := getattr(self, name)) is not None and not 1 <= value <= most:
                raise Error(f"--{name} is {value}, but must be 1 to {most}.")
        if self.kind == "file" and not Path(self.forecaster).is_file():
            raise Error(
                f'the forecaster "{self.forecaster}" is neither a file nor one of auto, '
                f"{', '.join(DEFAULT_WIDTH)}."
            )
        if self.kind in ("file", "module") and self.window is None:
            raise Error("a forecaster of your own needs --window: how many snapshots it reads.")
        if (self.layers and self.kind not in DEFAULT_DEPTH) or (
            self.width and not DEFAULT_WIDTH.get(self.kind)
        ):
            raise Error(
                "--layers applies to pod-dl and pod-rdl, and --width also to linear-mlp. "
                "Name one with --forecaster."
            )

    def window_for(self, train: Series) -> int:
        usual = AUTO_WINDOW if self.kind == "auto" else PAPER_WINDOW
        return self.window or max(min(usual, train.longest // 4), 1)


@dataclass(frozen=True)
class Candidate:
    forecaster: Forecaster
    errors: Matrix
    drift: Drift

    @property
    def summary(self) -> dict[str, Any]:
        return {
            "name": self.forecaster.name,
            "window": self.forecaster.window,
            "errors": np.minimum(self.errors, 1e30).tolist(),
            "variance_kept": self.drift.variance,
            "keeps_statistics": self.drift.keeps_statistics,
        }


def _choose(candidates: list[Candidate]) -> tuple[Candidate, str]:
    """The candidates come simplest first."""
    steady = [one for one in candidates if one.drift.keeps_statistics]
    best, *others = steady or [one for one in candidates if one.drift.bounded > 0] or candidates
    for other in others:
        if (
            score(other.errors) < WORTHWHILE * score(best.errors)
            and (other.errors <= 1.01 * best.errors)[best.errors < SKILFUL].all()
        ):
            best = other
    scores = ", ".join(f"{one.forecaster.name} {score(one.errors):.3g}" for one in candidates)
    unsteady = [one.forecaster.name for one in candidates if not one.drift.keeps_statistics]
    return best, (
        f"The mean validation error over steps 1 to {len(best.errors)} is: {scores}. "
        + (
            f"Long noisy rollouts lose the statistics with {', '.join(unsteady)}. "
            if unsteady
            else ""
        )
        + f"No {'model that keeps them' if steady and unsteady else 'other model'} beats "
        f"{best.forecaster.name} " + "by 2% without being worse at some step with skill."
    )


def _makers(request: Request, linear: Forecaster, lesson: Lesson) -> list[Callable[[], Forecaster]]:
    from podleap.forecasters.learning import teaching

    window, channels = request.window_for(lesson.train), lesson.train.channels.shape[1]

    def lstm(kind: str) -> Forecaster:
        depth, width = request.layers or DEFAULT_DEPTH[kind], request.width or DEFAULT_WIDTH[kind]
        return teaching.train_lstm(
            Architecture(kind, channels, window, request.ahead, depth, width), lesson
        )

    def ready() -> Forecaster:
        if lesson.forcing:
            raise Error("--period needs a forecaster that podleap trains, not a TorchScript file.")
        path = Path(request.forecaster)
        return Forecaster(
            path.name, channels, window, request.ahead, None, archive=path.read_bytes()
        )

    corrected = partial(
        teaching.train_corrected, linear, request.width or DEFAULT_WIDTH["linear-mlp"], lesson
    )
    makers: dict[str, list[Callable[[], Forecaster]]] = {
        "auto": [corrected, partial(lstm, "pod-dl")],
        "linear": [],
        "linear-mlp": [corrected],
        "pod-dl": [partial(lstm, "pod-dl")],
        "pod-rdl": [partial(lstm, "pod-rdl")],
        "module": [partial(teaching.train_own, request.forecaster, window, request.ahead, lesson)],
        "file": [ready],
    }
    return makers[request.kind]


def select(
    request: Request, lesson: Lesson, seen: Series, team: Team
) -> tuple[Forecaster, dict[str, Any]]:
    """Collective. The forecaster, with its noise, and the manifest's account of the choice."""
    train, kind = lesson.train, request.kind
    own_window = request.window and kind in ("auto", "linear", "linear-mlp")
    windows = [request.window] if request.window and own_window else default_windows(train)
    longest = max(*windows, 0 if kind.startswith("linear") else request.window_for(train))
    validation = Validation.on(lesson.validation, longest)
    if (
        len(train.starts(longest, request.ahead)) < 2
        or not len(validation.starts)
        or lesson.validation.longest < request.ahead
    ):
        raise Error(
            f"a window of {longest} and {request.ahead} ahead need more than the {train.longest} "
            "training and "
            f"{lesson.validation.longest} validation snapshots of the longest run. "
            "Shorten them, or record more."
        )
    climate = Climate.of(seen)

    def assess(forecaster: Forecaster) -> Candidate:
        noisy = with_noise(forecaster, seen, lesson.validation)
        members = affordable_members(noisy, MEMBERS if kind == "auto" else 8)
        return Candidate(
            noisy,
            validation.errors(noisy),
            Drift.of(noisy_rollouts(noisy, lesson.validation, STEPS, 2, members), climate),
        )

    linear = team.on_root(
        lambda: assess(fit_linear(train, validation, windows, request.ahead, lesson.forcing))
    )
    if kind == "auto" and score(linear.errors) < SOLVED and linear.drift.bounded == 1:
        best, candidates = linear, [linear]
        reason = (
            f"The linear model's validation error is only {score(linear.errors):.2g}, so no "
            "network was trained."
        )
    else:
        makers = _makers(request, replace(linear.forecaster, training={}), lesson)
        candidates = [linear, *team.spread(lambda make: assess(make()), makers)]
        best, reason = (
            _choose(candidates) if kind == "auto" else (candidates[-1], "It was asked for.")
        )
    return best.forecaster, {"reason": reason, "candidates": [one.summary for one in candidates]}
