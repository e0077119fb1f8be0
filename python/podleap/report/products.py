"""What `export` and `forecast` write."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from podleap._core import Error
from podleap.arrays import Array, Matrix
from podleap.model import Model
from podleap.report.contenders import project_rows
from podleap.report.export import Fields, check_export_path, export_series
from podleap.snapshots import Snapshots


def export_snapshots(data: Snapshots, path: Path, overwrite: bool) -> None:
    check_export_path(path, overwrite)
    if len(data.runs) > 1:
        raise Error(
            f"these are {len(data.runs)} separate runs, but a file holds one. "
            "Export them one by one."
        )
    masks = data.layout.split(data.mask(slice(0, data.layout.size)))

    def read(stretch: slice) -> Fields:
        return {
            name: np.where(masks[name], np.nan, values)
            for name, values in data.fields(stretch).items()
        }

    export_series(path, data.layout, data.times, read)


def export_model(model: Model, path: Path, overwrite: bool) -> None:
    """ParaView shows the number of a mode as its time."""
    check_export_path(path, overwrite)
    mean = model.reconstruct(np.zeros(model.modes), float)
    extras = {f"mean/{name}": values for name, values in mean.items()} | {
        "singular_values": model.singular_values
    }
    numbers = np.arange(1.0, model.modes + 1)
    export_series(
        path,
        model.layout,
        numbers,
        lambda rows: model.layout.split(model.array("modes", rows)),
        series="modes/",
        extras=extras,
    )


def export_run(
    stages: Sequence[tuple[Model, Matrix, Matrix, Array]],
    chosen: slice,
    path: Path,
    overwrite: bool,
) -> None:
    """Each stage is a model, and the times, coefficients and ROM marks of its snapshots."""
    check_export_path(path, overwrite)
    snapshots: list[tuple[Any, ...]] = [
        (model, *row) for model, *columns in stages for row in zip(*columns, strict=True)
    ][chosen]
    if not snapshots:
        raise Error("the run has no such snapshots.")

    def read(stretch: slice) -> Fields:
        states = [
            model.reconstruct(coefficients) for model, _, coefficients, _ in snapshots[stretch]
        ]
        return {name: np.stack([state[name] for state in states]) for name in states[0]}

    times, rom = (np.array([row[column] for row in snapshots]) for column in (1, 3))
    export_series(path, stages[0][0].layout, times, read, extras={"rom": rom})


def export_forecast(
    model: Model,
    data: Snapshots,
    path: Path,
    steps: int,
    seed: int | None,
    members: int,
    overwrite: bool,
) -> None:
    check_export_path(path, overwrite)
    run = data.spans[-1]
    if len(run) < model.window:
        raise Error(
            f"the model reads a window of {model.window} snapshots, but the data has only "
            f"{len(run)}."
        )
    history = project_rows(model, data, np.array(run[-model.window :]))
    interval = model.interval or data.interval or 1.0
    now = data.times[-1] * (1 if data.interval else interval)
    if members > 1:
        coefficients = model.rollout(history, steps, seed=seed or 0, members=members, time=now)
    else:
        coefficients = model.rollout(history, steps, seed=seed, time=now)
    mean = coefficients.mean(axis=0) if members > 1 else coefficients
    if (lost := ~(np.abs(mean) < 1e15).all(axis=1)).any():
        raise Error(
            f"the forecast diverges at step {lost.argmax() + 1}. "
            "Ask for fewer steps, or fit another model."
        )
    times = now + interval * np.arange(1, steps + 1)
    export_series(
        path,
        model.layout,
        times,
        lambda rows: model.reconstruct(mean[rows]),
        extras={"forecast/coefficients": coefficients},
    )
