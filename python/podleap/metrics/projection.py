"""Snapshots as a model's coefficients."""

from __future__ import annotations

import numpy as np

from podleap._core import Error, describe_shapes
from podleap.arrays import Matrix, Rows, blocks
from podleap.model import Model
from podleap.snapshots import Snapshots


def project_rows(model: Model, data: Snapshots, rows: Rows) -> Matrix:
    if any(data.layout.shapes.get(name) != shape for name, shape in model.layout.shapes.items()):
        raise Error(
            f"model {model.path} needs the fields {describe_shapes(model.layout.shapes)}, "
            f"but the data has {describe_shapes(data.layout.shapes)}."
        )
    if (
        model.interval
        and data.interval
        and not np.isclose(model.interval, data.interval, rtol=1e-4, atol=0)
    ):
        raise Error(
            f"model {model.path} was fitted at the interval {model.interval}, but the data has "
            f"{data.interval}."
        )
    parts = (data.fields(rows[some]) for some in blocks(len(rows), data.layout.size))
    return np.concatenate(
        [model.project({name: block[name] for name in model.layout}) for block in parts]
    )
