"""How much each field counts in the POD's inner product."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from podleap.arrays import Rows
from podleap.layout import Layout
from podleap.pod.slab import Slab, centre

# A group that varies by less than this, relative to its own size or to the liveliest group, is
# steady, and what variance it has is round-off.
STEADY = 1e-3
NEGLIGIBLE = 1e-7


def scaled_layout(slab: Slab, rows: Rows) -> Layout:
    """Gives groups equal variance, or factor 1 to a single one. Off-diagonals count twice."""
    layout = slab.data.layout
    groups = sorted({field.group for field in layout.values()})
    factors = np.ones(len(groups))
    if len(groups) > 1:
        sums = np.zeros((2, len(groups)))
        with slab.team.together():
            for panel in slab.panels(rows):
                centred, mean = centre(panel.values, np.float64)
                moments = np.stack([np.einsum("tp,tp->p", centred, centred) / len(rows), mean**2])
                sums[:, groups.index(panel.field.group)] += (
                    panel.field.multiplicity * moments @ slab.weights[panel.local]
                )
        variance, mean_square = slab.team.sum(sums)
        floor = np.maximum(STEADY**2 * mean_square, NEGLIGIBLE**2 * variance.max())
        factors = 1 / np.sqrt(np.where(floor > 0, np.maximum(variance, floor), 1))
    return Layout(
        replace(
            field, scale=float(factors[groups.index(field.group)] * np.sqrt(field.multiplicity))
        )
        for field in layout.values()
    )
