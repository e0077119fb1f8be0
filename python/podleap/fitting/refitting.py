"""A new forecaster for a stored model. It needs the coefficients only, and no snapshot."""

from __future__ import annotations

import json
import time
from pathlib import Path
from typing import Any

import numpy as np

from podleap import _core
from podleap._core import Error
from podleap.fitting.arguments import Request, Training
from podleap.fitting.forecasting import Coefficients, fit_forecaster
from podleap.fitting.storing import store_forecaster
from podleap.forecasters.series import Series, Span
from podleap.mesh import CELLS_FILE
from podleap.model import Model
from podleap.outputs import PathLike
from podleap.parallel import Team

FORECASTER_ARRAYS = ("parameters",)


def as_model(data: Any) -> Model | None:
    """If `data` is a model, or the path of one."""
    if isinstance(data, list | tuple) and len(data) == 1:
        (data,) = data
    if isinstance(data, Model):
        return data
    if (
        isinstance(data, str | Path)
        and Path(data, "modes.npy").exists()
        and Path(data, "manifest.json").exists()
    ):
        return Model(data)
    return None


def _coefficients_of(model: Model, period: float | None) -> Coefficients:
    if "energies" not in model.manifest["arrays"]:
        raise Error(f"model {model.path} is too old to be fitted again. Fit its snapshots instead.")
    spans = [Span(*span) for span in model.spans]
    held_out = Series(model.array("coefficients"), model.array("times")[:, 0], spans, period)
    calibration = model.manifest["calibration"]
    fluctuation = calibration["largest_error"] / calibration["tolerance"]
    return Coefficients(held_out, model.array("energies")[:, 0], fluctuation, model.interval)


def refit(
    model: Model,
    request: Request,
    training: Training,
    team: Team,
    output: PathLike,
    overwrite: bool,
) -> None:
    """Collective. Each rank copies a share of the modes and of the other arrays."""
    began = time.perf_counter()
    with team.together():
        coefficients = _coefficients_of(model, training.period or model.period)
    forecaster, sections = fit_forecaster(coefficients, request, training, team)
    folder, writer = _core.Folder(model), _core.FolderWriter(output, team.comm, overwrite)
    for name, array in model.manifest["arrays"].items():
        if name in FORECASTER_ARRAYS:
            continue
        rows, share = list(range(array["rows"])), team.share(array["columns"])
        folder.verify_rows(name, rows, team.comm)
        run = share.start, share.stop - share.start
        for some in np.array_split(rows, len(rows) * array["columns"] // (team.size << 24) + 1):
            with team.together():
                block = folder.read_block(name, some.tolist(), *run)
            writer.append(name, block, [run], array["columns"])
    if model.manifest.get("cells"):
        writer.write_file(CELLS_FILE, team.on_root(lambda: folder.read_file(CELLS_FILE)))
    store_forecaster(writer, forecaster, team)
    cost = model.manifest["cost"]
    cost = cost | {"fit_seconds": round(cost["fit_seconds"] + time.perf_counter() - began, 2)}
    writer.publish(json.dumps(model.manifest | sections | {"cost": cost}, allow_nan=False))
