"""Snapshots of a flow, wherever they are kept."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from podleap._core import Error, describe_shapes
from podleap.arrays import Array, Matrix, Rows
from podleap.layout import FieldLayout, Layout
from podleap.parallel import Team
from podleap.snapshots.options import Options


class Run(ABC):
    """One trajectory. Its fields are read one at a time, as flat stretches."""

    layout: Layout
    times: Matrix
    """Snapshot numbers, if there is no interval."""
    interval: float | None
    origin: str
    options: Options
    cropped = False

    def notes(self) -> list[str]:
        """What was left out, filled in or taken for granted."""
        return []

    @abstractmethod
    def read(self, rows: Rows, field: FieldLayout, points: slice) -> Array:
        """(rows, points) of float32 or float64, which may be a view of the user's own array."""

    @abstractmethod
    def weights(self, field: FieldLayout, points: slice) -> Matrix: ...

    def verify(self, rows: Rows, team: Team) -> None:  # noqa: B027
        """Collective. Raise if these snapshots were altered, where the format can tell."""


@dataclass(frozen=True)
class Snapshots:
    """One or several runs, as a matrix of snapshots by points that is read in blocks."""

    runs: Sequence[Run]

    def __post_init__(self) -> None:
        first = self.runs[0]
        for run in self.runs[1:]:
            if run.layout.shapes != first.layout.shapes:
                raise Error(
                    f"{run.origin} has the fields {describe_shapes(run.layout.shapes)}, "
                    f"but {first.origin} has {describe_shapes(first.layout.shapes)}."
                )
            if not np.isclose(run.interval or 0, first.interval or 0, rtol=1e-4, atol=0):
                raise Error(
                    f"{run.origin} has the interval {run.interval}, but {first.origin} has "
                    f"{first.interval}. Runs that are fitted together must be sampled alike."
                )

    def __repr__(self) -> str:
        return f"<podleap.Snapshots: {len(self)} of {describe_shapes(self.layout.shapes)}>"

    def __len__(self) -> int:
        return self.spans[-1].stop

    @property
    def layout(self) -> Layout:
        return self.runs[0].layout

    @property
    def interval(self) -> float | None:
        return self.runs[0].interval

    @property
    def times(self) -> Matrix:
        return np.concatenate([run.times for run in self.runs])

    @property
    def spans(self) -> list[range]:
        """The snapshots of each run."""
        ends = np.cumsum([0, *(len(run.times) for run in self.runs)]).tolist()
        return [range(*pair) for pair in pairwise(ends)]

    def _by_run(self, rows: Rows) -> list[tuple[Run, Rows]]:
        parts = [
            rows[(rows >= span.start) & (rows < span.stop)] - span.start for span in self.spans
        ]
        return [(run, part) for run, part in zip(self.runs, parts, strict=True) if len(part)]

    def read(
        self, times: slice | Sequence[int] | Rows = slice(None), points: slice = slice(None)
    ) -> Array:
        """Some snapshots, by number, on a stretch of the reduced vector. Masked points are 0."""
        rows = np.atleast_1d(np.arange(len(self))[times])
        first, end, step = points.indices(self.layout.size)
        if step != 1 or np.any(np.diff(rows) <= 0):
            wanted, order = np.unique(rows, return_inverse=True)
            return self.read(wanted, slice(None))[order][:, points]
        if not len(rows) or first >= end:
            return np.empty((len(rows), max(end - first, 0)), np.float32)
        columns = [
            _join([_checked(run, part, field, stretch) for run, part in self._by_run(rows)], 0)
            for field, stretch in self.layout.pieces(slice(first, end))
        ]
        return _join(columns, 1)

    def stretch(self, times: slice | Rows, field: FieldLayout, points: slice) -> Array:
        """The same on a stretch of the field of that name."""
        return self.read(times, self.layout[field.name].in_vector(points))

    def fields(self, times: slice | Sequence[int] | Rows) -> dict[str, Array]:
        """The same as one array per field, time first."""
        return {
            name: self.read(times, field.points).reshape(-1, *field.shape)
            for name, field in self.layout.items()
        }

    def mask(self, points: slice) -> NDArray[np.bool_]:
        """Which points are NaN throughout."""
        return np.concatenate([_mask(self.runs[0], *piece) for piece in self.layout.pieces(points)])

    def weights(self, points: slice) -> Matrix:
        """Quadrature weights, 0 where masked."""
        pieces = [self.runs[0].weights(*piece) for piece in self.layout.pieces(points)]
        return np.where(self.mask(points), 0, np.concatenate(pieces))

    def verify(self, rows: Rows, team: Team) -> None:
        for run, part in self._by_run(rows):
            run.verify(part, team)


def _join(blocks: list[Array], axis: int) -> Array:
    return blocks[0] if len(blocks) == 1 else np.concatenate(blocks, axis)


def _mask(run: Run, field: FieldLayout, points: slice) -> NDArray[np.bool_]:
    probes = np.unique([0, len(run.times) // 2, len(run.times) - 1])
    return np.asarray(np.isnan(run.read(probes, field, points)).all(axis=0))


def _checked(run: Run, rows: Rows, field: FieldLayout, points: slice) -> Array:
    block = run.read(rows, field, points)
    with np.errstate(all="ignore"):
        sums = block if len(block) < 4 else np.ones(len(block), block.dtype) @ block
        if np.isfinite(sums).all():
            return block
    mask = _mask(run, field, points)
    stray = np.where(mask, ~np.isnan(block), ~np.isfinite(block))
    if not stray.any():
        return np.where(mask, 0, block)
    row, point = np.unravel_index(stray.argmax(), stray.shape)
    found = (
        "is NaN in other snapshots but not"
        if mask[point]
        else f"is {block[row, point]}".replace("nan", "NaN")
    )
    raise Error(
        f"{run.origin}: {field.place(points.start + int(point))} {found} in snapshot {rows[row]}. "
        "Only points that are NaN throughout are masked. Interpolate dropouts with --fill, or "
        "leave it out with --times or --crop."
    )
