"""Fills each point's gaps by linear interpolation in time."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from podleap.arrays import Array, Matrix, Rows

Reader = Callable[[Rows], Array]
SEARCHED_AT_ONCE = 4


def _nearest(read: Reader, rows: range, wanted: NDArray[np.bool_]) -> tuple[Matrix, Matrix]:
    """The first of these rows in which each wanted point has a value, and that value."""
    (found, values), wanted = np.full((2, len(wanted)), np.nan), wanted.copy()
    while rows and wanted.any():
        some, rows = rows[:SEARCHED_AT_ONCE], rows[SEARCHED_AT_ONCE:]
        for row, own in zip(some, read(np.sort(some))[:: some.step], strict=True):
            new = wanted & ~np.isnan(own)
            found[new], values[new], wanted[new] = row, own[new], False
    return found, values


def filled(read: Reader, stretch: range, count: int, never: NDArray[np.bool_]) -> Array:
    """Of `count` snapshots. The first and last values are held to the ends. Points that turn out
    to have none are marked in `never`, and stay NaN."""
    block = read(np.array(stretch))
    gaps = np.isnan(block) & ~never
    if not gaps.any():
        return block
    before = _nearest(read, range(stretch.start - 1, -1, -1), gaps[0])
    after = _nearest(read, range(stretch.stop, count), gaps[-1])
    times = np.vstack([before[0], np.broadcast_to(np.c_[stretch], block.shape), after[0]])
    values = np.vstack([before[1], block, after[1]])
    places, known = np.c_[: len(values)], ~np.isnan(values)
    rows, points = np.nonzero(gaps)
    earlier = np.maximum.accumulate(np.where(known, places, 0))[rows + 1, points]
    later = np.minimum.accumulate(np.where(known, places, places[-1])[::-1])[::-1][rows + 1, points]
    (start, end), (low, high) = (one[[earlier, later], points] for one in (times, values))
    between = low + (high - low) * (stretch.start + rows - start) / (end - start)
    block = block.copy()
    block[gaps] = np.where(np.isnan(between), np.fmax(low, high), between)
    never |= np.isnan(block[0])
    return block
