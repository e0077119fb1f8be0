"""The leading structures by block Krylov iteration, whose cost is linear in both sizes."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
from scipy.linalg import eigh, qr

from podleap.arrays import Matrix
from podleap.parallel import Team
from podleap.pod.centred import Centred
from podleap.progress import Advance

USUAL_PASSES = 6


def block_size(modes: int) -> int:
    """A few more than the modes, since the last converges by its gap to the first one left out."""
    return 16 * ((modes + modes // 8 + 27) // 16)


def _narrow_block_size(modes: int) -> int:
    """In memory, passes are cheap, and narrow blocks need far fewer vectors in all."""
    return 16 * (1 + modes // 64)


class _Space:
    """An orthonormal basis that grows by blocks, and the Gram matrix within it.

    Each rank holds and works on its share of the snapshots, and rank 0 decides.
    """

    def __init__(self, team: Team, rows: int, modes: int, tolerance: float) -> None:
        self.team, self.share = team, team.share(rows)
        self.modes, self.tolerance = modes, tolerance
        self.room = self.basis = np.empty((0, self.share.stop - self.share.start))
        self.gram, self.squares = np.zeros((0, 0)), np.zeros(0)
        self.next_check = block_size(modes)

    def _append(self, block: Matrix) -> None:
        size = len(self.basis) + block.shape[1]
        if size > len(self.room):
            self.room = np.empty((2 * size, self.room.shape[1]))
            self.room[: len(self.basis)] = self.basis
        self.basis = self.room[:size]
        self.basis[-block.shape[1] :] = block[self.share].T

    def _combined(self, shares: Matrix, rows: int) -> Matrix:
        sums = np.zeros((rows, shares.shape[1]))
        np.matmul(self.basis.T, shares, out=sums[self.share])
        return self.team.sum(sums)

    def _orthonormal(self, vectors: Matrix) -> tuple[Matrix, Matrix, Matrix]:
        """Q, R and S, such that vectors = Q R + basis^T S."""
        shares = self.team.sum(self.basis @ vectors[self.share])
        rest = vectors - self._combined(shares, len(vectors))
        block, triangle = self.team.on_root(lambda: qr(rest, mode="economic", check_finite=False))
        return block, triangle, shares

    def _check(self, rest: Matrix) -> tuple[Matrix, Matrix, bool]:
        size = len(self.gram)
        subset = size - block_size(self.modes), size - 1
        squares, vectors = eigh(self.gram, lower=False, subset_by_index=subset)
        leading, vectors = squares[::-1][: self.modes], vectors[:, ::-1][:, : self.modes]
        wanted = np.maximum(leading, 1e-10 * squares[-1])
        residuals = np.square(rest @ vectors[-len(rest) :]).sum(axis=0)
        gaps = np.maximum(wanted - squares[0], np.sqrt(residuals))
        return leading, vectors, bool((residuals <= self.tolerance * wanted * gaps).all())

    def grow(self, image: Matrix) -> tuple[Matrix, bool]:
        """Takes the Gram matrix times the last block. Gives the next block, or else the result."""
        rows, width = image.shape
        block, rest, shares = self._orthonormal(image)
        # The random block is left out: in float32 its products drown the small modes.
        if size := len(self.basis):
            self.gram = np.pad(self.gram, (0, width))
            self.gram[:, -width:] = shares
            if size >= self.next_check or size + width > rows:
                self.next_check = size + size // 8  # A large check costs more than a pass.
                self.squares, vectors, is_done = self.team.on_root(partial(self._check, rest))
                if is_done or size + width > rows:
                    return self._combined(vectors, rows), True
            block = self._orthonormal(block)[0]
        with self.team.together():
            self._append(block)
        return block, False


def _iterate(
    data: Centred, metric: Matrix, modes: int, width: int, dtype: Any, advance: Advance
) -> tuple[Matrix, Matrix] | None:
    team, products = data.slab.team, data.products
    space = _Space(team, len(data.rows), modes, 1e-5 if dtype == np.float32 else 1e-11)
    block, done = np.random.default_rng(0).normal(size=(len(data.rows), width)), False
    passes = 0
    while not done:
        with team.together(), np.errstate(all="ignore"):
            vectors, image = np.ascontiguousarray(block, dtype), np.zeros(block.shape, dtype)
            for panel in data.panels(dtype):
                shapes = products.shapes(panel.values, vectors)
                shapes *= metric[panel.local, None].astype(dtype)
                products.add_projections(panel.values, shapes, image)
        total = team.sum(image.astype(float))
        if passes == 0 and not 1e-20 < np.abs(total).max() < 1e25:
            return None
        block, done = space.grow(total)
        passes += 1
        advance(1 / USUAL_PASSES if passes <= USUAL_PASSES else 0)
    return np.sqrt(np.maximum(space.squares, 0)), block


def leading_structures(
    data: Centred, metric: Matrix, modes: int, dtype: Any, advance: Advance
) -> tuple[Matrix, Matrix] | None:
    """Collective. Their singular values, and themselves as columns. None if the
    snapshots are too small or too large for this precision."""
    with data.slab.team.together():
        data.keep(dtype)
    if data.fits(dtype):
        width = _narrow_block_size(modes)
        if (found := _iterate(data, metric, modes, width, dtype, advance)) is None:
            return None
        # A block finds no more copies of one singular value than it is wide.
        values = found[0][found[0] > 1e-6 * found[0][0]]
        if not (values[width - 1 :] > 0.999 * values[: max(len(values) - width + 1, 0)]).any():
            return found
    return _iterate(data, metric, modes, block_size(modes), dtype, advance)
