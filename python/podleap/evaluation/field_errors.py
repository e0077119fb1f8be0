"""The error of the forecast velocity against the horizon, over many starts."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from podleap._core import Error
from podleap.arrays import Array, Matrix, blocks
from podleap.evaluation.measures import Measures, tame
from podleap.layout import FieldLayout
from podleap.metrics.errors import HorizonErrors, collocated, running_mean
from podleap.model import Model
from podleap.sweep import Source, Sweep


@dataclass(frozen=True)
class _Cells:
    """Some cells, as each component's stretch and the shape of that."""

    parts: list[tuple[FieldLayout, slice, tuple[int, ...]]]

    def vector(self, source: Source) -> list[Array]:
        """The components at the cells' centres, (rows, cells) each."""
        boxes = [source(field, points).reshape(-1, *shape) for field, points, shape in self.parts]
        return [component.reshape(len(component), -1) for component in collocated(boxes)]


def _own_cells(velocity: list[FieldLayout], sweep: Sweep) -> Iterator[_Cells]:
    """Staggered components are taken in whole planes, so that each face finds its neighbour."""
    shapes = [field.shape for field in velocity]
    if len(set(shapes)) == 1:
        shapes = [(field.size,) for field in velocity]
    if len({len(shape) for shape in shapes}) > 1 or np.ptp(shapes, axis=0).max() > 1:
        raise Error(
            "the velocity's components lie on unrelated grids. "
            "Name those that belong together with --velocity."
        )
    planes = min(shape[0] for shape in shapes)
    for some in sweep.stretches(planes, len(shapes) * math.prod(shapes[0][1:])):
        parts = []
        for field, (length, *plane) in zip(velocity, shapes, strict=True):
            end, size = some.stop + length - planes, math.prod(plane)
            parts.append((field, slice(some.start * size, end * size), (end - some.start, *plane)))
        yield _Cells(parts)


def _mean_and_modes(model: Model, field: FieldLayout, points: slice) -> Array:
    rows = [model.stretch(name, field, points) for name in ("mean", "modes")]
    return np.concatenate(rows, dtype=model.dtype)


def _sums(
    measures: Measures, forecasts: Mapping[str, Matrix], cells: _Cells
) -> tuple[float, Matrix]:
    """The cells' volume, and (2, contenders, steps): eps and the squared error, integrated."""
    data, contenders = measures.data, measures.contenders
    weights = cells.vector(lambda field, points: data.weights(field.in_vector(points)))[0][0]
    bases = {
        id(one.series): cells.vector(partial(_mean_and_modes, one.model))
        for one in contenders
        if one.role == "floor"
    }
    sums = np.zeros((2, len(contenders), measures.steps))
    width = len(weights) * len(cells.parts)
    for number, start in enumerate(measures.starts):
        last = cells.vector(partial(data.stretch, slice(start - 1, start)))
        errors = [HorizonErrors(weights) for _ in contenders]
        for steps in blocks(measures.steps, width, measures.sweep.block_values):
            rows = slice(start + steps.start, start + steps.stop)
            truth = cells.vector(partial(data.stretch, rows))
            for one, error in zip(contenders, errors, strict=True):
                coefficients = forecasts[one.name][number, steps]
                guess = (coefficients.astype(part.dtype) @ part for part in bases[id(one.series)])
                error.add(
                    list(map(np.subtract, truth, last if one.role == "persistence" else guess))
                )
        sums += [[error.eps for error in errors], [error.squared for error in errors]]
    return float(weights.sum()), sums


def field_errors(measures: Measures) -> dict[str, dict[str, Matrix]]:
    """Collective."""
    team = measures.sweep.team
    forecasts = {  # With a 1 for the mean.
        one.name: np.insert(tame(one.forecast(measures.starts, measures.steps)), 0, 1, axis=2)
        for one in measures.contenders
    }
    volume, sums = np.zeros(1), np.zeros((2, len(forecasts), measures.steps))
    with team.sharing_cores(), team.together():
        for cells in _own_cells(measures.velocity, measures.sweep):
            part = _sums(measures, forecasts, cells)
            volume, sums = volume + part[0], sums + part[1]
    eps, squared = team.sum(sums) / (team.sum(volume) * len(measures.starts))
    relative = np.sqrt(squared / squared[list(forecasts).index("mean")])
    return {
        name: {"eps": own, "field_error": error, "running_mean_field_error": running_mean(error)}
        for name, own, error in zip(forecasts, eps, relative, strict=True)
    }
