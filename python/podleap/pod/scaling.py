"""How much each field counts in the POD's inner product."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from podleap import _core
from podleap.arrays import Rows
from podleap.layout import Layout
from podleap.pod.slab import Slab, centre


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
        factors = np.array(_core.group_factors(*slab.team.sum(sums).tolist()))
    return Layout(
        replace(
            field, scale=float(factors[groups.index(field.group)] * np.sqrt(field.multiplicity))
        )
        for field in layout.values()
    )
