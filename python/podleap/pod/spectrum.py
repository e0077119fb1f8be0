"""Chooses the cheaper way to the leading temporal structures."""

from __future__ import annotations

import numpy as np

from podleap.arrays import Matrix, Rows
from podleap.pod import krylov, single
from podleap.pod.gram import SMALLEST, Spectrum, fits_in_memory, gram_spectrum
from podleap.pod.slab import Slab, centre
from podleap.progress import Advance

# In float32 operations: reading a value again, and a symmetric eigenproblem per cube of its size.
READING_COST, EIGEN_COST = 300, 15


def _krylov_pays(slab: Slab, rows: Rows, modes: int, double: bool) -> bool:
    small, large = sorted((len(rows), slab.data.layout.size))
    width, dtype = krylov.block_size(modes), np.float64 if double else np.float32
    if small < 2 * krylov.USUAL_PASSES * width:
        return False
    gram = (
        small * (1 if not double and single.pays_off(slab, rows, modes) else 2)
        + EIGEN_COST * small**2 / large
    )
    each_pass = 4 * width * (1 + double) + (
        0 if krylov.stays_in_memory(slab, rows, dtype) else READING_COST
    )
    return krylov.USUAL_PASSES * each_pass < gram or not fits_in_memory(small, slab)


def _total(slab: Slab, rows: Rows, metric: Matrix) -> float:
    with slab.team.together():
        own = sum(
            np.square(centre(one.values, float)[0]).sum(axis=0) @ metric[one.local]
            for one in slab.panels(rows)
        )
    return float(sum(slab.team.gather(own)))


def leading_spectrum(
    slab: Slab,
    rows: Rows,
    metric: Matrix,
    modes: int,
    energy: float | None,
    double: bool,
    advance: Advance,
) -> Spectrum:
    """Collective. For a share of the energy, the iteration tries ever more modes."""
    root, wanted = np.sqrt(metric), np.nan
    while _krylov_pays(slab, rows, modes, double):
        found = krylov.leading_structures(
            slab, rows, root, modes, np.float64 if double else np.float32, advance
        )
        if found is None:
            break
        values, structures = found
        count = int(np.sum(values > SMALLEST * values[0]))
        if energy:
            wanted = energy * _total(slab, rows, metric) if np.isnan(wanted) else wanted
            count = min(count, int(np.searchsorted(np.cumsum(values**2), wanted)) + 1)
        if not energy or count < modes:
            return Spectrum(values[:count], structures[:, :count], np.nan, is_exact=False)
        modes *= 4
    return gram_spectrum(slab, rows, root, modes, energy, double, advance)
