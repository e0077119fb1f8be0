"""Between snapshots and a model's coefficients, a stretch of points at a time."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from podleap._core import Error, describe_shapes
from podleap.arrays import Array, Matrix, Rows
from podleap.layout import FieldLayout
from podleap.model import Model
from podleap.snapshots import Snapshots
from podleap.sweep import Source, Sweep


class Expansion:
    """A model's mean and modes on one stretch. It gives the states that coefficients stand for."""

    def __init__(self, model: Model, field: FieldLayout, points: slice) -> None:
        self.modes = model.stretch("modes", field, points)
        self.mean = np.where(
            model.mask(field, points), np.nan, model.stretch("mean", field, points)[0]
        )

    def __call__(self, coefficients: Matrix) -> Array:
        states = coefficients.astype(self.modes.dtype) @ self.modes
        states += self.mean.astype(states.dtype)
        return np.asarray(states)


def states_of(states: Sequence[tuple[Model, Matrix]]) -> Source:
    """One row for each model and its coefficients."""
    return lambda field, points: np.array(
        [Expansion(model, field, points)(coefficients) for model, coefficients in states]
    )


def project_rows(model: Model, data: Snapshots, rows: Rows, sweep: Sweep) -> Matrix:
    """Collective."""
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
    data.verify(rows, sweep.team)

    bundles = {fields[0].name: fields for fields in model.layout.bundles}

    def project(first: FieldLayout, points: slice) -> Matrix:
        parts = []
        for field in bundles[first.name]:
            mean, weights = (model.stretch(name, field, points)[0] for name in ("mean", "weights"))
            duals = model.stretch("modes", field, points) * (weights * field.scale**2)
            parts.append((field, mean, duals.T))
        sums = np.zeros((len(rows), model.modes))
        for some in sweep.row_blocks(len(rows), points):
            for field, mean, duals in parts:
                sums[some] += (data.stretch(rows[some], field, points) - mean) @ duals
        return sums

    sweep = sweep.holding(model.modes * max(map(len, bundles.values())))
    firsts = [model.layout[name] for name in bundles]
    return sweep.total(firsts, (len(rows), model.modes), project)
