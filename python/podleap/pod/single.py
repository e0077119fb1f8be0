"""The Gram matrix at the speed of float32, and nearly the accuracy of float64.

Rounding in a float32 Gram matrix is relative to the largest singular values, and drowns the small
ones. So a few dominant structures B, guessed from a sample of the points, are split off first:
X = B Y + R holds for any B, the Gram matrix of Y stacked on R has no entry that mixes scales, and
that of X follows from it in float64.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.blas import sgemm

from podleap.arrays import Matrix, Rows
from podleap.pod.products import Products
from podleap.pod.slab import Slab, centre
from podleap.progress import Advance

# The energy of R over that of the last mode. Beyond the first, float32 is not accurate enough.
LARGEST_REMAINDER, AIMED_REMAINDER = 3e4, 2e3
# Below this share of the first singular value, rounding the snapshots themselves would show.
SMALLEST = 5e-5
SAMPLED_STRETCHES = 8


def pays_off(slab: Slab, rows: Rows, modes: int) -> bool:
    return len(rows) >= 4 * modes and slab.data.layout.size >= 8 * max(len(rows), 4 * modes)


def dominant_structures(
    slab: Slab, rows: Rows, root: Matrix, modes: int
) -> NDArray[np.float32] | None:
    """B, for this rank's points. None if the spectrum is too steep even so."""
    width, samples = max(modes // 2, 16), []
    for first in np.linspace(0, slab.size - 1, SAMPLED_STRETCHES + 2).astype(int)[1:-1]:
        points, local = slab.stretch_at(int(first), width)
        samples.append(centre(slab.data.read(rows, points), np.float64)[0] * root[local])
    sample = np.hstack(samples)
    squares, vectors = np.linalg.eigh(sample.T @ sample)
    squares, vectors = squares[::-1], vectors[:, ::-1]
    if (
        len(squares) < modes
        or not squares[modes - 1] > SMALLEST**2 * squares[0]
        or not 1e-20 < squares[0] < 1e20
    ):
        return None
    count = int(np.sum(np.cumsum(squares[::-1]) > AIMED_REMAINDER * squares[modes - 1]))
    return np.ascontiguousarray(sample @ vectors[:, :count] / np.sqrt(squares[:count]), np.float32)


def gram_in_single(
    slab: Slab, rows: Rows, root: Matrix, dominant: NDArray[np.float32], advance: Advance
) -> tuple[Matrix, float]:
    """This rank's part of the Gram matrix, and of the energy of R."""
    count, size = dominant.shape[1], dominant.shape[1] + len(rows)
    total = np.zeros((size, size))
    products, memory = Products(), np.empty(0, np.float32)
    for panel in slab.panels(rows):
        width = panel.values.shape[1]
        if memory.size < size * width:
            memory = np.empty(size * width, np.float32)
        stacked = memory[: size * width].reshape(size, width)
        rest, _ = centre(panel.values, np.float32, stacked[count:])
        if (root[panel.local] != 1).any():
            rest *= root[panel.local].astype(np.float32)
        if count:
            sgemm(1, rest.T, dominant.T, 0, stacked[:count].T, trans_b=1, overwrite_c=True)
            sgemm(-1, stacked[:count].T, dominant.T, 1, rest.T, overwrite_c=True)
        products.add_gram(stacked, total)
        advance(width / slab.size)
    total += np.tril(total, -1).T
    gram, basis = total[count:, count:], dominant.astype(float)
    remainder = float(np.trace(gram))
    if count:
        half = basis @ (0.5 * total[:count, :count] @ basis.T + total[:count, count:])
        gram = gram + half + half.T
    # The mean that was removed was itself rounded.
    means = gram.mean(axis=0)
    return gram - means - (means - means.mean())[:, None], remainder
