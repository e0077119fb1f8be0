"""The half of a fit that sees only coefficients: training, selection and calibration."""

from __future__ import annotations

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from podleap.arrays import Matrix
from podleap.fitting.arguments import Request, Training
from podleap.fitting.selection import select
from podleap.forecasters.forecaster import Forecaster
from podleap.forecasters.recipes import RECIPES
from podleap.forecasters.series import Series
from podleap.forecasters.training_task import TrainingTask, has_torch
from podleap.parallel import Team


@dataclass(frozen=True)
class Coefficients:
    held_out: Series
    """Its spans are those of validation. The rows before each are for training."""
    energies: Matrix
    """Of each whole snapshot about the mean."""
    fluctuation: float
    interval: float | None


def _archive(forecaster: Forecaster, channels: int) -> bytes:
    """The native engine runs a built-in model without one, so there it is optional."""
    if forecaster.layers is None or not has_torch():
        return forecaster.archive
    from podleap.forecasters.networks.trainers import archive_of

    return archive_of(forecaster, channels)


def _calibrate(
    forecaster: Forecaster, data: Coefficients, tolerance: float, selection: dict[str, Any]
) -> dict[str, Any]:
    recorded, energies = data.held_out.recorded(), data.energies.tolist()
    calibration: dict[str, Any] = json.loads(
        recorded.calibrate(forecaster.engine, energies, data.fluctuation, tolerance)
    )
    # The recording would hide a forecaster that is plainly broken, but its joins would be jumps.
    linear, own = (selection["candidates"][row]["errors"][0] for row in (0, selection["chosen"]))
    if own > 2 * linear + 2 * tolerance:
        calibration["statistics_snapshots"] = 0
    return calibration


def fit_forecaster(
    data: Coefficients, request: Request, training: Training, team: Team
) -> tuple[Forecaster, dict[str, Any]]:
    """Collective. The forecaster, and the sections of the manifest that depend on it."""
    recipe, period, interval = RECIPES[training.recipe], data.held_out.period, data.interval
    task = TrainingTask(
        data.held_out.before(),
        data.held_out,
        forcing={"period": period, "snapshots": period / interval} if period and interval else None,
        recipe=replace(recipe, epochs=training.epochs or recipe.epochs),
        seed=training.seed,
        device=training.device,
        workspace=Path(training.workspace) if training.workspace else None,
        progress=training.progress,
    )
    with team.sharing_cores():
        forecaster, selection = select(request, task, team)
    calibration = team.on_root(lambda: _calibrate(forecaster, data, training.tolerance, selection))
    archive = team.on_root(lambda: _archive(forecaster, task.train.channels.shape[1]))
    sections = {
        "forecaster": forecaster.section,
        "selection": selection,
        "calibration": calibration,
    }
    return replace(forecaster, archive=archive), sections
