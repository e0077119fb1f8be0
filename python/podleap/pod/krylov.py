"""The leading structures by block Krylov iteration, whose cost is linear in both sizes."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
from scipy.linalg import eigh, qr

from podleap.arrays import Matrix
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
    """An orthonormal basis that grows by blocks, and the Gram matrix within it."""

    def __init__(self, modes: int, tolerance: float) -> None:
        self.modes, self.tolerance = modes, tolerance
        self.blocks: list[Matrix] = []
        self.gram, self.squares = np.zeros((0, 0)), np.zeros(0)
        self.next_check = block_size(modes)

    def _remove_known(self, vectors: Matrix) -> Matrix:
        """In place. Returns what it has removed."""
        shares = [block.T @ vectors for block in self.blocks]
        for block, share in zip(self.blocks, shares, strict=True):
            vectors -= block @ share
        return np.vstack(shares)

    def _check(self, rest: Matrix) -> tuple[Matrix, bool]:
        size = len(self.gram)
        subset = size - block_size(self.modes), size - 1
        squares, vectors = eigh(self.gram, lower=False, subset_by_index=subset)
        self.squares, vectors = squares[::-1][: self.modes], vectors[:, ::-1][:, : self.modes]
        wanted = np.maximum(self.squares, 1e-10 * squares[-1])
        residuals = np.square(rest @ vectors[-len(rest) :]).sum(axis=0)
        gaps = np.maximum(wanted - squares[0], np.sqrt(residuals))
        return vectors, bool((residuals <= self.tolerance * wanted * gaps).all())

    def grow(self, image: Matrix) -> tuple[Matrix, bool]:
        """Takes the Gram matrix times the last block. Gives the next block, or else the result."""
        rows, width = image.shape
        if not self.blocks:
            # The random block is left out: in float32 its products drown the small modes.
            self.blocks.append(qr(image, mode="economic", check_finite=False)[0])
            return self.blocks[0], False
        self.gram = np.pad(self.gram, (0, width))
        self.gram[:, -width:] = self._remove_known(image)
        block, rest = qr(image, mode="economic", overwrite_a=True, check_finite=False)
        size = len(self.gram)
        if size >= self.next_check or size + width > rows:
            self.next_check = size + size // 8  # A large check costs more than a pass.
            vectors, has_converged = self._check(rest)
            if has_converged or size + width > rows:
                parts = np.split(vectors, len(self.blocks))
                return sum(map(np.matmul, self.blocks, parts), np.zeros(1)), True
        self._remove_known(block)
        self.blocks.append(qr(block, mode="economic", overwrite_a=True, check_finite=False)[0])
        return self.blocks[-1], False


def _iterate(
    data: Centred, metric: Matrix, modes: int, width: int, dtype: Any, advance: Advance
) -> tuple[Matrix, Matrix] | None:
    team, space = data.slab.team, _Space(modes, 1e-5 if dtype == np.float32 else 1e-11)
    block, done = np.random.default_rng(0).normal(size=(len(data.rows), width)), False
    passes = 0
    while not done:
        with team.together(), np.errstate(all="ignore"):
            vectors, image = np.ascontiguousarray(block.T, dtype), np.zeros(block.T.shape, dtype)
            for panel in data.panels(dtype):
                shapes = vectors @ panel.values
                shapes *= metric[panel.local].astype(dtype)
                image += shapes @ panel.values.T
        total = team.sum(image.astype(float)).T
        if passes == 0 and not 1e-20 < np.abs(total).max() < 1e25:
            return None
        block, done = team.on_root(partial(space.grow, total))
        passes += 1
        advance(1 / USUAL_PASSES if passes <= USUAL_PASSES else 0)
    return np.sqrt(np.maximum(team.on_root(lambda: space.squares), 0)), block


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
