"""What `export` and `forecast` write. All of it is collective."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from podleap._core import Error
from podleap.arrays import Array, Matrix
from podleap.export.hdf5 import Product, Target
from podleap.export.xdmf import CUT_OFF
from podleap.layout import FieldLayout
from podleap.metrics.projection import Expansion, project_rows
from podleap.model import Model
from podleap.results import HybridRun
from podleap.snapshots import Snapshots

States = Callable[[slice], Array]


def _cut_off(model: Model, field: FieldLayout, points: slice) -> dict[str, Array]:
    """What fields that are made of the modes alone lack."""
    return {CUT_OFF: np.sqrt(model.stretch("residual_variance", field, points)[0], dtype=float)}


def export_snapshots(data: Snapshots, target: Target) -> None:
    if len(data.runs) > 1:
        raise Error(
            f"these are {len(data.runs)} separate runs, but a file holds one. "
            "Export them one by one."
        )
    data.verify(np.arange(len(data)), target.sweep.team)

    def states(field: FieldLayout, points: slice) -> States:
        mask = data.mask(field.in_vector(points))
        if mask.any():
            return lambda rows: np.where(mask, np.nan, data.stretch(rows, field, points))
        return lambda rows: data.stretch(rows, field, points)

    target.write(Product(data.layout, data.times, states))


def export_model(model: Model, target: Target) -> None:
    """ParaView shows the number of a mode as its time."""
    if target.conformation:
        raise Error("a mode has no conformation tensor, so --conformation does not apply.")
    model.verify(target.sweep.team)

    def mean(field: FieldLayout, points: slice) -> dict[str, Array]:
        values = model.stretch("mean", field, points)[0]
        return {"mean": np.where(model.mask(field, points), np.nan, values)}

    target.write(
        Product(
            model.layout,
            np.arange(1.0, model.modes + 1),
            lambda field, points: partial(model.stretch, "modes", field, points),
            constants=mean,
            tables={"singular_values": model.singular_values},
            series="modes/",
        )
    )


def export_run(run: HybridRun, chosen: slice, target: Target) -> None:
    rows, last = np.arange(len(run.times))[chosen], run.stages[-1].model
    if not len(rows):
        raise Error("the run has no such snapshots.")
    run.verify(target.sweep.team)

    def states(field: FieldLayout, points: slice) -> States:
        at = run.states(field, points)
        return lambda some: at(rows[some])

    def constants(field: FieldLayout, points: slice) -> dict[str, Array]:
        mean, rms = run.mean_and_rms(field, points)
        return {"mean": mean, "rms": rms} | _cut_off(last, field, points)

    target.write(
        Product(
            run.layout.placed_like(last.layout),
            run.times[rows],
            states,
            sum(stage.model.modes for stage in run.stages),
            constants,
            {"rom": run.leapt[rows]},
            min(stage.model.manifest["polymer_floor"] for stage in run.stages),
        )
    )


def export_forecast(
    model: Model, data: Snapshots, target: Target, steps: int, seed: int | None, members: int
) -> None:
    run, sweep = data.spans[-1], target.sweep.holding(model.modes)
    if len(run) < model.window:
        raise Error(
            f"the model reads a window of {model.window} snapshots, but the data has only "
            f"{len(run)}."
        )
    history = project_rows(model, data, np.array(run[-model.window :]), sweep)
    interval = model.interval or data.interval or 1.0
    now = data.times[-1] * (1 if data.interval else interval)

    def roll_out() -> Matrix:
        if members > 1:
            return model.rollout(history, steps, seed=seed or 0, members=members, time=now)
        return model.rollout(history, steps, seed=seed, time=now)

    coefficients = sweep.team.on_root(roll_out)
    mean = coefficients.mean(axis=0) if members > 1 else coefficients
    if (lost := ~(np.abs(mean) < 1e15).all(axis=1)).any():
        raise Error(
            f"the forecast diverges at step {lost.argmax() + 1}. "
            "Ask for fewer steps, or fit another model."
        )

    def states(field: FieldLayout, points: slice) -> States:
        expansion = Expansion(model, field, points)
        return lambda rows: expansion(mean[rows])

    target.write(
        Product(
            model.layout,
            now + interval * np.arange(1, steps + 1),
            states,
            model.modes,
            partial(_cut_off, model),
            {"forecast/coefficients": coefficients},
            model.manifest["polymer_floor"],
        )
    )
