"""Which snapshots a model keeps, to hand back what its modes miss."""

from __future__ import annotations

import numpy as np

from podleap.arrays import Matrix, Rows

MOST_SNAPSHOTS = 256
BUDGET_BYTES = 1 << 30


def library_size(modes: int, snapshot_bytes: int) -> int:
    """Within the budget, or as large as the modes if those alone exceed it."""
    return min(MOST_SNAPSHOTS, max(BUDGET_BYTES // snapshot_bytes, modes))


def representatives(coefficients: Matrix, count: int) -> Rows:
    """The rows nearest to the centres of `count` clusters."""

    def nearest(points: Matrix, among: Matrix) -> Rows:
        return np.asarray((np.square(among).sum(axis=1) - 2 * points @ among.T).argmin(axis=1))

    centres = coefficients[np.unique(np.linspace(0, len(coefficients) - 1, count).astype(int))]
    for _ in range(10):
        owner = nearest(coefficients, centres)
        centres = np.stack(
            [coefficients[owner == cluster].mean(axis=0) for cluster in np.unique(owner)]
        )
    return np.unique(nearest(centres, coefficients))
