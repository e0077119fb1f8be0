"""Writes a model's folder."""

from __future__ import annotations

import json
from dataclasses import astuple
from importlib.metadata import version
from typing import Any

import numpy as np

from podleap import _core
from podleap.arrays import Array, blocks
from podleap.fitting.library import library_size, representatives
from podleap.fitting.reduction import Reduction
from podleap.forecasters.forecaster import Forecaster
from podleap.mesh import CELLS_FILE, packed_cells
from podleap.outputs import PathLike
from podleap.parallel import Team


def _obstacle(reduction: Reduction, masked: bool) -> str:
    """Why the model cannot restart any solver, if so."""
    data = reduction.basis.slab.data
    if any(run.cropped for run in data.runs):
        return "it covers only a part of the recorded fields"
    if masked:
        return "some of its points are masked"
    return "" if data.interval else "its snapshots had no times; fit it again with --interval"


def _add_table(writer: _core.FolderWriter, name: str, rows: Array, team: Team) -> None:
    mine = rows.shape[1] if team.is_root else 0
    writer.append(name, rows[:, :mine], [(0, mine)], rows.shape[1])


def store_forecaster(writer: _core.FolderWriter, forecaster: Forecaster, team: Team) -> None:
    if forecaster.layers is not None:
        _add_table(writer, "parameters", forecaster.weights[None], team)
    if forecaster.archive:
        writer.write_file("forecaster.pt", forecaster.archive)


def store_model(
    path: PathLike,
    overwrite: bool,
    reduction: Reduction,
    forecaster: Forecaster,
    sections: dict[str, Any],
) -> None:
    """Collective. Each rank writes its own points."""
    basis, slab = reduction.basis, reduction.basis.slab
    team, dtype = slab.team, basis.modes.dtype
    writer = _core.FolderWriter(path, team.comm, overwrite)

    def add_fields(name: str, rows: Array) -> None:
        writer.append(name, np.atleast_2d(rows), slab.runs, basis.layout.size)

    def add_table(name: str, rows: Array) -> None:
        _add_table(writer, name, rows, team)

    captured = np.einsum(
        "m,mp,mp->p", basis.singular_values**2 / len(basis.coefficients), basis.modes, basis.modes
    )
    masked = any(team.gather(bool(slab.mask.any())))
    add_fields("mean", basis.mean)
    add_fields("weights", slab.weights)
    add_fields("modes", basis.modes)
    add_fields("variance", basis.variance.astype(dtype))
    add_fields("residual_variance", np.maximum(basis.variance - captured, 0).astype(dtype))
    add_fields("anomaly_weights", reduction.anomaly_weights)
    if masked:
        add_fields("mask", slab.mask.astype(np.float32))

    meshes = {name: field.mesh for name, field in basis.layout.items() if field.mesh}
    if meshes:
        places = np.full((3, slab.size), np.nan)
        with team.together():
            for name, mesh in meshes.items():
                places[:, slab.local[name]] = mesh.places(slab.shares[name])
        add_fields("points", places)
    with team.together():
        cells, content = packed_cells(meshes if team.is_root else {})
    if any(mesh.cells for mesh in meshes.values()):
        writer.write_file(CELLS_FILE, content)

    obstacle = _obstacle(reduction, masked)
    count = library_size(len(basis.modes), basis.layout.size * dtype.itemsize)
    rows = (
        np.zeros(0, int)
        if obstacle
        else team.on_root(lambda: representatives(reduction.coefficients, count))
    )
    for part in blocks(max(len(rows), 1), basis.layout.size, slab.memory * team.size // 64):
        some = rows[part]
        with team.together():
            missed = slab.read(reduction.data_rows[some]) - basis.mean
            missed -= reduction.coefficients[some].astype(dtype) @ basis.modes
        add_fields("library", missed.astype(dtype))
    add_table("library_coefficients", reduction.coefficients[rows])
    add_table("coefficients", reduction.coefficients)
    add_table("times", slab.data.times[reduction.data_rows, None])
    add_table("energies", reduction.energy[:, None])
    store_forecaster(writer, forecaster, team)

    manifest = (
        basis.layout.to_manifest()
        | sections
        | {
            "kind": "model",
            "written_by": f"podleap {version('podleap')}",
            "interval": slab.data.interval,
            "reading": slab.data.runs[0].options.portable,
            "cells": cells,
            "forecast_only": obstacle,
            "polymer_floor": reduction.polymer_floor,
            "pod": {
                "singular_values": basis.singular_values.tolist(),
                "total_energy": basis.total_energy,
            },
            "spans": [astuple(span) for span in reduction.split.validation],
        }
    )
    writer.publish(json.dumps(manifest, allow_nan=False))
