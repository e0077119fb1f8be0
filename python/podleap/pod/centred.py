"""Some snapshots less their mean, panel by panel, for as many passes as a method needs."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from podleap.arrays import Array, Matrix, Rows
from podleap.pod.products import Products
from podleap.pod.slab import Slab, centre


@dataclass(frozen=True)
class CentredPanel:
    local: slice
    values: Array
    mean: Matrix


class Centred:
    def __init__(self, slab: Slab, rows: Rows) -> None:
        self.slab, self.rows, self.products = slab, rows, Products()
        self._kept: list[CentredPanel] = []

    def fits(self, dtype: Any) -> bool:
        size = len(self.rows) * self.slab.data.layout.size * np.dtype(dtype).itemsize
        return bool(size <= 0.8 * self.slab.memory * self.slab.team.size)

    def keep(self, dtype: Any) -> None:
        """Holds them in memory from now on, if they fit."""
        if self.fits(dtype):
            self._kept = list(self.panels(dtype))

    def drop(self) -> None:
        self._kept = []

    def panels(self, dtype: Any) -> Iterator[CentredPanel]:
        """Not to be changed."""
        if self._kept and self._kept[0].values.dtype == dtype:
            return iter(self._kept)
        return (
            CentredPanel(panel.local, *centre(panel.values, dtype))
            for panel in self.slab.panels(self.rows)
        )
