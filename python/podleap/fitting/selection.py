"""Trains the forecaster that was asked for, or several, and chooses."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from podleap._core import Error
from podleap.arrays import Matrix
from podleap.fitting.arguments import Request
from podleap.fitting.long_run import (
    MEMBERS,
    STEPS,
    Climate,
    Drift,
    affordable_members,
    noisy_rollouts,
)
from podleap.fitting.noise import with_noise
from podleap.forecasters.architecture import DEFAULT_DEPTH, DEFAULT_WIDTH, Architecture
from podleap.forecasters.forecaster import Forecaster, Validation
from podleap.forecasters.linear import default_windows, fit_linear, score
from podleap.forecasters.series import Series
from podleap.metrics.errors import SKILFUL
from podleap.parallel import Team

if TYPE_CHECKING:
    from podleap.forecasters.learning.teaching import Lesson

# A network must beat the simpler model by this factor, and be no worse wherever that has skill.
WORTHWHILE = 0.98

# Below this error the linear model leaves a network nothing to gain.
SOLVED = 2e-3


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
        f"{best.forecaster.name} by 2% without being worse at some step with skill."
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
            f"training and {lesson.validation.longest} validation snapshots of the longest run. "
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
