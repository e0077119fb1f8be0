"""Products of a panel of snapshots with a few vectors, which are the columns of a matrix."""

from __future__ import annotations

from typing import Any

import numpy as np
from threadpoolctl import threadpool_info

from podleap._core import SnapshotProducts
from podleap.arrays import Array

WIDTH_STEP = SnapshotProducts.width_step
# With more vectors than this, BLAS earns what it spends on packing the panel.
MOST_SKINNY = 128


def padded(vectors: Array, dtype: Any) -> Array:
    """With zeros up to a width that the kernels take."""
    wide = np.zeros((len(vectors), -(-vectors.shape[1] // WIDTH_STEP) * WIDTH_STEP), dtype)
    wide[:, : vectors.shape[1]] = vectors
    return wide


def _suits_blas(vectors: Array) -> bool:
    return vectors.dtype == np.float64 or vectors.shape[1] > MOST_SKINNY


class Products(SnapshotProducts):
    """On as many threads as BLAS, which takes the wide ones and those in float64."""

    def __init__(self) -> None:
        pools = (pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")
        super().__init__(max(pools, default=1))

    def shapes(self, panel: Array, structures: Array) -> Array:
        """panel^T structures: what these sums over time look like in space."""
        if _suits_blas(structures):
            return np.asarray((structures.T @ panel).T)
        shapes = np.zeros((panel.shape[1], structures.shape[1]), np.float32)
        self.add_skinny(panel, True, structures, shapes)
        return shapes

    def add_projections(self, panel: Array, shapes: Array, sums: Array) -> None:
        if _suits_blas(shapes):
            sums += panel @ shapes
        else:
            self.add_skinny(panel, False, shapes, sums)
