"""The last pass of a POD: from temporal structures to the modes themselves."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

from podleap.arrays import Array, Matrix, blocks
from podleap.pod.centred import Centred
from podleap.pod.gram import SMALLEST, Spectrum
from podleap.pod.products import padded
from podleap.progress import Advance


@dataclass(frozen=True)
class Modes:
    mean: Matrix
    variance: Matrix
    shapes: Array
    singular_values: Matrix
    coefficients: Matrix
    total: float


def signs_of(structures: Matrix) -> Matrix:
    """Makes the first entry that is at least half the largest positive: a tie for the very
    largest, as a sine wave has, would leave the sign to round-off."""
    size = np.abs(structures)
    first = np.argmax(size >= 0.4999 * size.max(axis=0), axis=0)
    return np.asarray(np.sign(structures[first, np.arange(structures.shape[1])]))


def form_modes(
    data: Centred, metric: Matrix, spectrum: Spectrum, dtype: str, advance: Advance
) -> Modes:
    """Collective."""
    slab, rows = data.slab, data.rows
    team, values, exact = slab.team, spectrum.singular_values, spectrum.is_exact
    structures = spectrum.structures * signs_of(spectrum.structures)
    # A mode formed in float32 errs by a share of the first singular value over its own.
    precision = np.float64 if dtype == "float64" or values[-1] < 1e-3 * values[0] else np.float32
    to_modes = padded(structures / values, precision)
    with team.together():
        mean, variance = np.empty((2, slab.size))
        shapes, overlaps = np.empty((len(values), slab.size), dtype), np.zeros((len(values),) * 2)
        projections = np.zeros(structures.shape)
        for panel in data.panels(precision):
            centred, mean[panel.local] = panel.values, panel.mean
            variance[panel.local] = np.einsum("tp,tp->p", centred, centred) / len(rows)
            part = data.products.shapes(centred, to_modes)[:, : len(values)]
            shapes[:, panel.local], weighted = part.T, part * metric[panel.local, None]
            if exact:
                overlaps[np.diag_indices(len(values))] += np.einsum("pm,pm->m", weighted, part)
            else:
                overlaps += weighted.T @ part
                some = np.zeros_like(to_modes)
                data.products.add_projections(centred, padded(weighted, precision), some)
                projections += some[:, : len(values)]
            advance(0.2 * centred.shape[1] / slab.size)
    overlaps = team.sum(overlaps)
    if exact:
        # A Rayleigh quotient, whose error is the square of that of the Gram matrix.
        norms = np.sqrt(np.diag(overlaps))
        shapes /= norms[:, None].astype(dtype)
        values = values * norms
        return Modes(mean, variance, shapes, values, structures * values, spectrum.total)

    # The exact POD within the span of these shapes.
    projections = team.sum(projections)
    squares, mixing = team.on_root(lambda: eigh(projections.T @ projections, overlaps))
    mixing = mixing[:, squares > SMALLEST**2 * squares[-1]][:, ::-1]
    mixing = mixing * signs_of(projections @ mixing)
    count, coefficients = mixing.shape[1], projections @ mixing
    for points in blocks(slab.size, len(values), 1 << 18):
        shapes[:count, points] = mixing.T @ shapes[:, points]
    total = len(rows) * float(team.sum(np.array([variance @ metric]))[0])
    return Modes(
        mean, variance, shapes[:count], np.linalg.norm(coefficients, axis=0), coefficients, total
    )
