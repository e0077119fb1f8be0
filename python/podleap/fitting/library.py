"""Which snapshots a model keeps, to hand back what its modes miss."""

from __future__ import annotations

import numpy as np
from scipy.cluster.vq import kmeans, vq

from podleap.arrays import Matrix, Rows

MOST_SNAPSHOTS = 256
BUDGET_BYTES = 1 << 30


def library_size(modes: int, snapshot_bytes: int) -> int:
    """Within the budget, or as large as the modes if those alone exceed it."""
    return min(MOST_SNAPSHOTS, max(BUDGET_BYTES // snapshot_bytes, modes))


def representatives(coefficients: Matrix, count: int) -> Rows:
    """The rows nearest to the centres of `count` clusters."""
    evenly = np.unique(np.linspace(0, len(coefficients) - 1, count).astype(int))
    centres, _ = kmeans(coefficients, coefficients[evenly], thresh=1e-3 * coefficients.std())
    return np.unique(vq(centres, coefficients)[0])
