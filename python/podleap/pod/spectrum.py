"""Chooses the cheaper way to the leading temporal structures."""

from __future__ import annotations

from typing import Any

import numpy as np

from podleap.arrays import Matrix
from podleap.pod import krylov, single
from podleap.pod.centred import Centred
from podleap.pod.gram import Spectrum, count_kept, fits_in_memory, gram_spectrum
from podleap.progress import Advance

# In float32 operations: reading a value again, and a symmetric eigenproblem per cube of its size.
READING_COST, EIGEN_COST = 300, 15


def _krylov_pays(data: Centred, modes: int, double: bool) -> bool:
    slab, rows = data.slab, data.rows
    small, large = sorted((len(rows), slab.data.layout.size))
    width, dtype = krylov.block_size(modes), np.float64 if double else np.float32
    if small < 2 * krylov.USUAL_PASSES * width:
        return False
    gram = (
        small * (1 if not double and single.pays_off(slab, rows, modes) else 2)
        + EIGEN_COST * small**2 / large
    )
    each_pass = 4 * width * (1 + double) + (0 if data.fits(dtype) else READING_COST)
    return krylov.USUAL_PASSES * each_pass < gram or not fits_in_memory(small, slab)


def _total(data: Centred, metric: Matrix, dtype: Any) -> float:
    with data.slab.team.together():
        own = sum(
            np.square(one.values, dtype=float).sum(axis=0) @ metric[one.local]
            for one in data.panels(dtype)
        )
    return float(sum(data.slab.team.gather(own)))


def leading_spectrum(
    data: Centred,
    metric: Matrix,
    modes: int,
    energy: float | None,
    double: bool,
    advance: Advance,
) -> Spectrum:
    """Collective. For a share of the energy, the iteration tries ever more modes."""
    dtype, wanted = np.float64 if double else np.float32, None
    while _krylov_pays(data, modes, double):
        found = krylov.leading_structures(data, metric, modes, dtype, advance)
        if found is None:
            break
        values, structures = found
        wanted = wanted or (energy and energy * _total(data, metric, dtype))
        count = count_kept(values**2, wanted)
        if not energy or count < modes:
            return Spectrum(values[:count], structures[:, :count], np.nan, is_exact=False)
        modes *= 4
    data.drop()
    return gram_spectrum(data.slab, data.rows, np.sqrt(metric), modes, energy, double, advance)
