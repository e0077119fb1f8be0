"""Flat stretches of a cropped field, as boxes that a file can read."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from podleap._core import Error
from podleap.arrays import Rows
from podleap.snapshots.options import Options


def cropped_axes(shape: tuple[int, ...], options: Options, name: str) -> list[range]:
    """The indices that remain along each axis."""
    crops = options.crops
    axes = [
        range(extent)[crop] for extent, crop in zip(shape, crops + [slice(None)] * 3, strict=False)
    ]
    if len(crops) > len(shape) or not all(axes):
        raise Error(
            f'field "{name}" has the shape {shape}'
            + (f", which --crop {options.crop} does not fit." if crops else ".")
        )
    return axes


def as_slice(indices: range) -> slice:
    return slice(indices.start, indices[-1] + 1, indices.step)


def boxes(axes: list[range], first: int, end: int) -> Iterator[list[range]]:
    """Boxes that cover the points [first, end) of the grid `axes`, in C order."""
    if not axes:
        yield []
        return
    inner = math.prod(len(axis) for axis in axes[1:])
    while first < end:
        row, start = divmod(first, inner)
        whole = 0 if start else (end - first) // inner
        if whole:
            yield [axes[0][row : row + whole], *axes[1:]]
            first += whole * inner
        else:
            stop = min(inner, start + end - first)
            for box in boxes(axes[1:], start, stop):
                yield [axes[0][row : row + 1], *box]
            first += stop - start


def stretches(rows: Rows) -> Iterator[range]:
    """Splits increasing row numbers into consecutive runs."""
    for part in np.split(rows, np.flatnonzero(np.diff(rows) != 1) + 1):
        yield range(part[0], part[-1] + 1)
