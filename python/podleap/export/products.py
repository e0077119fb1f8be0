"""What `export` and `forecast` write."""

from __future__ import annotations

import numpy as np

from podleap._core import Error
from podleap.arrays import Array
from podleap.export.hdf5 import Fields, Target
from podleap.export.xdmf import CUT_OFF
from podleap.metrics.projection import project_rows
from podleap.model import Model
from podleap.results import HybridRun
from podleap.snapshots import Snapshots


def _cut_off(model: Model) -> Fields:
    """What fields that are made of the modes alone lack."""
    missing = model.layout.split(np.sqrt(model.array("residual_variance")[0]))
    return {f"{CUT_OFF}/{name}": values for name, values in missing.items()}


def export_snapshots(data: Snapshots, target: Target) -> None:
    if len(data.runs) > 1:
        raise Error(
            f"these are {len(data.runs)} separate runs, but a file holds one. "
            "Export them one by one."
        )
    masks = data.layout.split(data.mask(slice(0, data.layout.size)))

    def read(rows: slice) -> Fields:
        return {
            name: np.where(masks[name], np.nan, values) if masks[name].any() else values
            for name, values in data.fields(rows).items()
        }

    target.write(data.layout, data.times, read)


def export_model(model: Model, target: Target) -> None:
    """ParaView shows the number of a mode as its time."""
    if target.conformation:
        raise Error("a mode has no conformation tensor, so --conformation does not apply.")
    mean = model.reconstruct(np.zeros(model.modes), float)
    extras = {f"mean/{name}": values for name, values in mean.items()} | {
        "singular_values": model.singular_values
    }
    numbers = np.arange(1.0, model.modes + 1)
    target.write(
        model.layout,
        numbers,
        lambda rows: model.layout.split(model.array("modes", rows)),
        extras,
        series="modes/",
    )


def export_run(run: HybridRun, chosen: slice, target: Target) -> None:
    rows = np.arange(len(run.times))[chosen]
    if not len(rows):
        raise Error("the run has no such snapshots.")
    extras: dict[str, Array] = {"rom": run.leapt[rows]} | {
        f"{kind}/{name}": values
        for kind, fields in (("mean", run.mean), ("rms", run.rms))
        for name, values in fields.items()
    }
    extras |= _cut_off(run.stages[-1].model)
    floor = min(stage.model.manifest["polymer_floor"] for stage in run.stages)
    layout = run.layout.placed_like(run.stages[-1].model.layout)
    target.write(layout, run.times[rows], lambda some: run.fields(rows[some]), extras, floor)


def export_forecast(
    model: Model,
    data: Snapshots,
    target: Target,
    steps: int,
    seed: int | None,
    members: int,
) -> None:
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
    target.write(
        model.layout,
        times,
        lambda rows: model.reconstruct(mean[rows]),
        {"forecast/coefficients": coefficients, **_cut_off(model)},
        model.manifest["polymer_floor"],
    )
