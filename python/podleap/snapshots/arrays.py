"""A run that lies in a user's own files or arrays."""

from __future__ import annotations

import bisect
import math
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from podleap import _core
from podleap._core import Error, describe_shapes
from podleap.arrays import Array, Matrix, Rows
from podleap.layout import FieldLayout, Layout
from podleap.snapshots import grid
from podleap.snapshots.axes import Piece
from podleap.snapshots.base import Run
from podleap.snapshots.dropouts import filled
from podleap.snapshots.formats import READ_FAILURES
from podleap.snapshots.options import Options
from podleap.snapshots.selection import Selected, select
from podleap.snapshots.timeline import timeline
from podleap.snapshots.window import as_slice, boxes, cropped_axes, stretches

RELATIONS = {">": np.greater, "=": np.equal, "<": np.less}
COUNTED_SNAPSHOTS = 200


def chosen_rows(count: int, options: Options, origin: str) -> range:
    chosen = range(count)[options.time_range]
    if not chosen:
        raise Error(
            f"{origin} has {count} snapshots"
            + (f", and --times {options.times} leaves none." if count else ".")
        )
    return chosen


class ArrayRun(Run):
    def __init__(self, pieces: list[Piece], options: Options) -> None:
        first = pieces[0]
        self.origin = first.container.origin + (
            f" and {len(pieces) - 1} more" if pieces[1:] else ""
        )
        self._pieces, self.options = pieces, options
        self._starts = np.cumsum([0, *(piece.snapshots for piece in pieces)]).tolist()
        self._chosen = chosen_rows(self._starts[-1], options, self.origin)
        self.times, self.interval = timeline(pieces, self._chosen, options)

        selected = select(
            {name: one.parent for name, one in first.components.items()}, options, self.origin
        )
        self._sources = {one.name: one.source for one in selected}
        self._check_alike()
        self._axes: dict[str, list[range]] = {}
        self._widths: dict[str, list[Matrix]] = {}
        self._weights: dict[str, Matrix] = {}
        self._never_valid: dict[str, NDArray[np.bool_]] = {}
        self.layout = Layout([self._lay_out(one, first) for one in selected])
        if len({field.shape for field in self.layout.polymer}) > 1:
            raise Error(f"{self.origin}: the components that --polymer names differ in shape.")
        self._root: tuple[Any, Matrix] | None = None
        if self.layout.polymer:
            self.read(np.array([0]), self.layout.polymer[0], slice(0, 1))

    def _lay_out(self, one: Selected, first: Piece) -> FieldLayout:
        component, options = first.components[one.source], self.options
        axes = self._axes[one.name] = cropped_axes(component.shape, options, one.name)
        named = grid.coordinates(first, component, options)
        lines = [line[axis] for (_, line), axis in zip(named, axes, strict=False)]
        weights = (
            grid.given_weights(first.container, component, options) if options.weighted else None
        )
        if weights is not None:
            self._weights[one.name] = weights[tuple(map(as_slice, axes))].ravel()
        elif options.weighted:
            self._widths[one.name] = grid.widths(lines, self.origin)
        shape, mesh = tuple(len(axis) for axis in axes), component.variable.mesh
        self.cropped |= shape != component.shape
        return FieldLayout(
            one.name,
            shape or (1,),
            group=one.group,
            polymer=one.polymer,
            extensibility=options.extensibility or 0.0 if one.polymer else 0.0,
            coordinates=[line.tolist() for line in lines],
            axes=[name for name, _ in named],
            mesh=mesh.cropped(axes[0]) if mesh and shape != component.shape else mesh,
        )

    def notes(self) -> list[str]:
        first, options = self._pieces[0], self.options
        used = {name.lower() for field in self.layout.values() for name in field.axes}
        used.add(options.weights.lower() if isinstance(options.weights, str) else "")
        left = [name for name in first.left_out if name.rpartition("/")[2].lower() not in used]
        notes = first.container.notes + ([f"left out {', '.join(left)}"] if left else [])
        if self.interval and not options.interval and first.times is None:
            notes.append("times from the names of the files")
        if options.fill:
            rows = np.unique(np.linspace(0, len(self.times) - 1, COUNTED_SNAPSHOTS).astype(int))
            missing = present = 0
            for name, field in self.layout.items():
                counts = sum(
                    np.isnan(
                        self._read_stored(np.array([row]), name, slice(0, field.size))[0]
                    ).astype(int)
                    for row in rows
                )
                partly = np.asarray(counts)[np.asarray(counts) < len(rows)]
                missing, present = missing + partly.sum(), present + len(rows) * len(partly)
            notes.append(
                f"filled {missing / max(present, 1):.2%} of the values in {len(rows)} snapshots"
            )
        return notes

    def _check_alike(self) -> None:
        def shapes(piece: Piece) -> dict[str, tuple[int, ...]]:
            return {
                name: one.shape
                for name, one in piece.components.items()
                if name in self._sources.values()
            }

        for piece in self._pieces[1:]:
            if shapes(piece) != shapes(self._pieces[0]):
                raise Error(
                    f"{piece.container.origin} has {describe_shapes(shapes(piece))}, but "
                    f"{self._pieces[0].container.origin} has "
                    f"{describe_shapes(shapes(self._pieces[0]))}. For one series of files per "
                    "field, name each: u='u_*.npy'."
                )

    def _read_box(self, piece: Piece, source: str, rows: range, box: list[range]) -> Array:
        key = as_slice(rows), [as_slice(axis) for axis in box]
        try:
            block = piece.components[source].read(*key)
            if piece.flags is None:
                return block
            _, relation, number = self.options.validity
            return np.where(RELATIONS[relation](piece.flags.read(*key), number), block, np.nan)
        except READ_FAILURES as failure:
            raise Error(
                f'cannot read "{source}" from {piece.container.origin}: {failure}'
            ) from None

    def _read_stored(self, rows: Rows, name: str, points: slice) -> Array:
        source = self._sources[name]
        dtype = (
            np.float32
            if np.can_cast(self._pieces[0].components[source].variable.dtype, np.float32)
            else np.float64
        )
        cover = list(boxes(self._axes[name], points.start, points.stop))
        out, row = np.empty((len(rows), points.stop - points.start), dtype), 0
        for stretch in stretches(rows):
            wanted = self._chosen[stretch.start : stretch.stop]
            while wanted:
                number = bisect.bisect_right(self._starts, wanted[0]) - 1
                piece, start = self._pieces[number], self._starts[number]
                local = range(
                    wanted[0] - start, min(wanted[-1] + 1 - start, piece.snapshots), wanted.step
                )
                column = 0
                for box in cover:
                    block = self._read_box(piece, source, local, box)
                    if block.size == out.size and block.dtype == dtype:
                        return block.reshape(out.shape)
                    width = math.prod(len(axis) for axis in box)
                    out[row : row + len(local), column : column + width] = block.reshape(
                        len(local), width
                    )
                    column += width
                row += len(local)
                wanted = wanted[len(local) :]
        return out

    def _read_filled(self, rows: Rows, name: str, points: slice) -> Array:
        read = partial(self._read_stored, name=name, points=points)
        if not self.options.fill:
            return read(rows)
        if name not in self._never_valid:
            self._never_valid[name] = np.zeros(self.layout[name].size, bool)
        never = self._never_valid[name][points]
        return np.concatenate(
            [filled(read, some, len(self.times), never) for some in stretches(rows)]
        )

    def read(self, rows: Rows, field: FieldLayout, points: slice) -> Array:
        if not field.polymer:
            return self._read_filled(rows, field.name, points)
        # Each component of the root needs all of the host's, so keep them for the next call.
        names = [one.name for one in self.layout.polymer]
        key = rows.tobytes(), points.start, points.stop
        if self._root is None or self._root[0] != key:
            self._root = None
            stored = np.stack([self._read_filled(rows, name, points) for name in names])
            form = self.options
            root = _core.polymer_root(
                stored, form.polymer_spec[0], form.extensibility, form.modulus, form.rest
            )
            root[:, ~np.isfinite(stored).all(axis=0)] = np.nan
            self._root = key, root
        return np.asarray(self._root[1][names.index(field.name)])

    def weights(self, field: FieldLayout, points: slice) -> Matrix:
        if field.name in self._weights:
            return self._weights[field.name][points].astype(float)
        weights = np.ones(points.stop - points.start)
        if widths := self._widths.get(field.name):
            for line, index in zip(
                widths,
                np.unravel_index(np.arange(points.start, points.stop), field.shape),
                strict=True,
            ):
                weights *= line[index]
        return weights
