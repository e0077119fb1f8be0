"""Trains the forecaster that was asked for, or several, and chooses."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from podleap._core import Error, score_of
from podleap.arrays import Matrix
from podleap.fitting.arguments import EXPORT_SUFFIX, Request
from podleap.forecasters.architecture import DEFAULT_DEPTH, DEFAULT_WIDTH, Architecture
from podleap.forecasters.forecaster import Forecaster
from podleap.forecasters.linear import fit_linear
from podleap.forecasters.training_task import TrainingTask, has_torch
from podleap.metrics.errors import SKILFUL
from podleap.parallel import Team

# A network must beat the simpler model by this factor, and be no worse wherever that has skill.
WORTHWHILE = 0.98
# Of the epochs, for the trial in which an LSTM must beat the linear model to be trained in full.
TRIAL_SHARE = 1 / 8


@dataclass(frozen=True)
class Candidate:
    forecaster: Forecaster
    errors: Matrix

    @property
    def score(self) -> float:
        return score_of(self.errors.tolist())

    @property
    def summary(self) -> dict[str, Any]:
        return {
            "name": self.forecaster.name,
            "window": self.forecaster.window,
            "errors": np.minimum(self.errors, 1e30).tolist(),
        }


def _choose(candidates: list[Candidate]) -> tuple[int, str]:
    """The candidates come simplest first."""
    chosen = 0
    for number, other in enumerate(candidates):
        errors = candidates[chosen].errors
        if (
            other.score < WORTHWHILE * candidates[chosen].score
            and (other.errors <= 1.01 * errors)[errors < SKILFUL].all()
        ):
            chosen = number
    scores = ", ".join(f"{one.forecaster.name} {one.score:.3g}" for one in candidates)
    return chosen, (
        f"The mean validation error over steps 1 to {len(candidates[0].errors)} is: {scores}. "
        f"No other model beats {candidates[chosen].forecaster.name} by 2% without being worse at "
        "some step with skill."
    )


def _from_file(request: Request, task: TrainingTask) -> Forecaster:
    if task.forcing:
        raise Error("--period needs a forecaster that podleap trains, not a file.")
    path = Path(request.forecaster)
    window, channels = request.window_for(task.train), task.train.channels.shape[1]
    if path.suffix == EXPORT_SUFFIX:
        from podleap.forecasters.networks.script import export_to_archive

        archive = export_to_archive(path)
    else:
        archive = path.read_bytes()
    return Forecaster(path.name, channels, window, request.ahead, None, archive=archive)


def _makers(
    request: Request,
    linear: Forecaster,
    task: TrainingTask,
    beats_linear: Callable[[Forecaster], bool],
) -> list[Callable[[], Forecaster]]:
    if request.kind == "linear":
        return []
    if request.kind == "file":
        return [partial(_from_file, request, task)]
    from podleap.forecasters.networks import trainers

    window, channels = request.window_for(task.train), task.train.channels.shape[1]

    def lstm(kind: str, task: TrainingTask = task) -> Forecaster:
        depth, width = request.layers or DEFAULT_DEPTH[kind], request.width or DEFAULT_WIDTH[kind]
        return trainers.train_lstm(
            Architecture(kind, channels, window, request.ahead, depth, width), task
        )

    def lstm_if_promising() -> Forecaster:
        brief = replace(task.recipe, epochs=math.ceil(TRIAL_SHARE * task.recipe.epochs))
        trial = lstm("pod-dl", replace(task, recipe=brief))
        if beats_linear(trial):
            return lstm("pod-dl")
        return replace(trial, name=f"a brief trial of {trial.name}")

    corrected = partial(
        trainers.train_corrected, linear, request.width or DEFAULT_WIDTH["linear-mlp"], task
    )
    makers: dict[str, list[Callable[[], Forecaster]]] = {
        "auto": [corrected, lstm_if_promising],
        "linear-mlp": [corrected],
        "pod-dl": [partial(lstm, "pod-dl")],
        "pod-rdl": [partial(lstm, "pod-rdl")],
        "module": [partial(trainers.train_own, request.forecaster, window, request.ahead, task)],
    }
    return makers[request.kind]


def select(request: Request, task: TrainingTask, team: Team) -> tuple[Forecaster, dict[str, Any]]:
    """Collective. The forecaster, and the manifest's account of the choice."""
    train, kind = task.train, request.kind
    recorded = task.validation.recorded()
    own_window = request.window and kind in ("auto", "linear", "linear-mlp")
    windows = (
        [request.window]
        if request.window and own_window
        else recorded.linear_windows(bool(task.forcing))
    )
    longest = max(*windows, 0 if kind.startswith("linear") else request.window_for(train))
    if (
        len(train.starts(longest, request.ahead)) < 2
        or not len(task.validation.starts(longest, min(max(task.validation.longest // 2, 1), 10)))
        or task.validation.longest < request.ahead
    ):
        raise Error(
            f"a window of {longest} and {request.ahead} ahead need more than the {train.longest} "
            f"training and {task.validation.longest} validation snapshots of the longest run. "
            "Shorten them, or record more."
        )

    def assess(forecaster: Forecaster) -> Candidate:
        return Candidate(
            forecaster, np.array(recorded.validation_errors(forecaster.engine, longest))
        )

    linear = team.on_root(
        lambda: assess(fit_linear(recorded, windows, longest, request.ahead, task.forcing))
    )
    if kind == "auto" and (lowest := linear.forecaster.training.get("lowest_error")) is not None:
        chosen, candidates = 0, [linear]
        reason = (
            f"A linear model's validation error is only {lowest:.2g}, so no network was trained."
        )
    elif kind == "auto" and not has_torch():
        chosen, candidates = 0, [linear]
        reason = "PyTorch is not installed, so no network was trained."
    else:
        makers = _makers(
            request,
            replace(linear.forecaster, training={}),
            task,
            lambda one: assess(one).score < linear.score,
        )
        candidates = [linear, *team.spread(lambda make: assess(make()), makers)]
        chosen, reason = (
            _choose(candidates) if kind == "auto" else (len(makers), "It was asked for.")
        )
    summaries = [one.summary for one in candidates]
    account = {"reason": reason, "candidates": summaries, "chosen": chosen}
    return candidates[chosen].forecaster, account
