"""Names for NumPy's arrays, and blocks of snapshots that fit in memory."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Matrix = NDArray[np.float64]
Rows = NDArray[np.intp]

BLOCK_VALUES = 8 << 20


def blocks(rows: int, width: int, most_values: int = BLOCK_VALUES) -> list[slice]:
    """Cuts rows of `width` values into blocks of at most `most_values`, or of one row."""
    height = max(most_values // width, 1)
    return [slice(first, min(first + height, rows)) for first in range(0, rows, height)]


def indices_of(runs: Iterable[tuple[int, int]]) -> Rows:
    """Of a rank's (first, count) runs of the reduced vector."""
    parts = (np.arange(first, first + count) for first, count in runs)
    return np.concatenate([np.zeros(0, int), *parts])
