"""The leading structures by block Krylov iteration, whose cost is linear in both sizes."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy.linalg import eigh, qr

from podleap.arrays import Array, Matrix, Rows
from podleap.pod.slab import Slab, centre
from podleap.progress import Advance

USUAL_PASSES = 6


def block_size(modes: int) -> int:
    """A few more than the modes, since the last converges by its gap to the first one left out."""
    return 16 * ((modes + modes // 8 + 27) // 16)


def stays_in_memory(slab: Slab, rows: Rows, dtype: Any) -> bool:
    size = len(rows) * slab.data.layout.size * np.dtype(dtype).itemsize
    return bool(size <= 0.8 * slab.memory * slab.team.size)


class _Space:
    """An orthonormal basis that grows by blocks, and the Gram matrix within it."""

    def __init__(self, modes: int, tolerance: float) -> None:
        self.modes, self.tolerance = modes, tolerance
        self.blocks: list[Matrix] = []
        self.gram, self.squares = np.zeros((0, 0)), np.zeros(0)

    def _remove_known(self, vectors: Matrix) -> Matrix:
        """In place. Returns what it has removed."""
        shares = [block.T @ vectors for block in self.blocks]
        for block, share in zip(self.blocks, shares, strict=True):
            vectors -= block @ share
        return np.vstack(shares)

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
        squares, vectors = eigh(self.gram, lower=False, subset_by_index=(size - width, size - 1))
        wanted = np.maximum(squares[-self.modes :], 1e-10 * squares[-1])
        residuals = np.square(rest @ vectors[-width:, -self.modes :]).sum(axis=0)
        gaps = np.maximum(wanted - squares[0], np.sqrt(residuals))
        if (residuals <= self.tolerance * wanted * gaps).all() or size + width > rows:
            self.squares = squares[::-1][: self.modes]
            parts = np.split(vectors[:, ::-1][:, : self.modes], len(self.blocks))
            return sum(map(np.matmul, self.blocks, parts), np.zeros(1)), True
        self._remove_known(block)
        self.blocks.append(qr(block, mode="economic", overwrite_a=True, check_finite=False)[0])
        return self.blocks[-1], False


def _centred_panels(slab: Slab, rows: Rows, root: Matrix, dtype: Any) -> Iterator[Array]:
    for panel in slab.panels(rows):
        centred, _ = centre(panel.values, dtype)
        if (root[panel.local] != 1).any():
            centred *= root[panel.local].astype(dtype)
        yield centred


def leading_structures(
    slab: Slab, rows: Rows, root: Matrix, modes: int, dtype: Any, advance: Advance
) -> tuple[Matrix, Matrix] | None:
    """Collective. Their singular values, and themselves as columns. None if the
    snapshots are too small or too large for this precision."""
    team, panels = slab.team, partial(_centred_panels, slab, rows, root, dtype)
    read: Callable[[], Any] = panels
    if stays_in_memory(slab, rows, dtype):
        with team.together():
            read = list(panels()).copy
    space = _Space(modes, 1e-5 if dtype == np.float32 else 1e-11)
    block, done = np.random.default_rng(0).normal(size=(len(rows), block_size(modes))), False
    passes = 0
    while not done:
        with team.together(), np.errstate(all="ignore"):
            vectors, image = np.ascontiguousarray(block.T, dtype), np.zeros(block.T.shape, dtype)
            for centred in read():
                image += vectors @ centred @ centred.T
        total = team.sum(image.astype(float)).T
        if passes == 0 and not 1e-20 < np.abs(total).max() < 1e25:
            return None
        block, done = team.on_root(partial(space.grow, total))
        passes += 1
        advance(1 / USUAL_PASSES if passes <= USUAL_PASSES else 0)
    return np.sqrt(np.maximum(team.on_root(lambda: space.squares), 0)), block
