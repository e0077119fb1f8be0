"""The leading temporal structures of the snapshots, from their Gram matrix."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh
from scipy.linalg.blas import dsyrk

from podleap._core import Error
from podleap.arrays import Matrix, Rows, blocks, indices_of
from podleap.pod import single
from podleap.pod.slab import Slab, centre
from podleap.progress import Advance

# Below this share of the largest singular value, a Gram matrix no longer gives orthogonal modes.
SMALLEST = 1e-5


@dataclass(frozen=True)
class Spectrum:
    singular_values: Matrix
    structures: Matrix
    """(snapshots, modes), with orthonormal columns."""
    total: float
    """The sum of all squared singular values."""
    is_exact: bool = True
    """If not, the structures only span the leading ones closely, and the total is unknown."""


def fits_in_memory(size: int, slab: Slab) -> bool:
    return 3 * 8 * size**2 <= 4 * slab.memory


def count_kept(squares: Matrix, energy: float | None) -> int:
    """How many of these squared singular values count, and are needed to reach an energy."""
    count = int(np.sum(squares > SMALLEST**2 * squares[0]))
    return min(count, int(np.searchsorted(np.cumsum(squares), energy)) + 1) if energy else count


def _leading(gram: Matrix, modes: int, energy: float | None) -> tuple[Matrix, Matrix, float]:
    total, size = float(np.trace(gram)), len(gram)
    if not 0 < total < np.inf:
        raise Error(
            "the snapshots are all the same, so they have no modes. A solver that replaces its "
            "arrays must bind them again."
            if total == 0
            else "the snapshots overflow."
        )
    subset = None if energy else (max(size - modes, 0), size - 1)
    squares, vectors = eigh(
        gram, lower=False, subset_by_index=subset, overwrite_a=True, check_finite=False
    )
    squares, vectors = squares[::-1], vectors[:, ::-1]
    count = count_kept(squares, energy and energy * total)
    return np.sqrt(squares[:count]), np.ascontiguousarray(vectors[:, :count]), total


def _empty_gram(size: int, slab: Slab) -> Matrix:
    if not fits_in_memory(size, slab):
        raise Error(
            f"the POD needs a {size} x {size} matrix, about {24 * size**2 / 2**30:.2g} GiB with "
            "its copies. Raise --memory to at least a quarter of that, or take fewer snapshots "
            "with --times ::2."
        )
    return np.zeros((size, size), order="F")


def _by_snapshots(
    slab: Slab, rows: Rows, root: Matrix, modes: int, energy: float | None, advance: Advance
) -> Spectrum:
    gram = _empty_gram(len(rows), slab)
    with slab.team.together():
        for panel in slab.panels(rows):
            centred, _ = centre(panel.values, np.float64)
            centred *= root[panel.local]
            dsyrk(1.0, centred.T, 1.0, gram, trans=1, overwrite_c=True)
            advance(centred.shape[1] / slab.size)
    gram = slab.team.sum(gram)
    return Spectrum(*slab.team.on_root(lambda: _leading(gram, modes, energy)))


def _in_single_precision(
    slab: Slab, rows: Rows, root: Matrix, modes: int, advance: Advance
) -> Spectrum | None:
    """None if that is not accurate enough for these snapshots."""
    team = slab.team
    _empty_gram(len(rows), slab)
    with team.together():
        dominant = single.dominant_structures(slab, rows, root, modes) if slab.size else None
    if not all(team.gather(dominant is not None)) or dominant is None:
        return None
    with team.together(), np.errstate(all="ignore"):
        gram, remainder = single.gram_in_single(slab, rows, root, dominant, advance)
    gram, remainder = team.sum(gram), sum(team.gather(remainder))
    if np.isfinite(remainder) and np.isfinite(np.trace(gram)):
        values, structures, total = team.on_root(lambda: _leading(gram, modes, None))
        if (
            len(values) == modes
            and values[-1] > single.SMALLEST * values[0]
            and remainder < single.LARGEST_REMAINDER * values[-1] ** 2
        ):
            return Spectrum(values, structures, total)
    advance(-1)
    return None


def _by_points(
    slab: Slab, rows: Rows, root: Matrix, modes: int, energy: float | None, advance: Advance
) -> Spectrum:
    """With fewer points than snapshots, the ranks share the snapshots in place of the points."""
    team, size = slab.team, slab.data.layout.size
    gram = _empty_gram(size, slab)
    whole_root = np.zeros(size)
    whole_root[indices_of(slab.runs)] = root
    whole_root = team.sum(whole_root)
    mine = rows[team.share(len(rows))]

    def less(mean: Matrix) -> Iterator[Matrix]:
        for some in blocks(len(mine), size, slab.memory // 64):
            yield slab.data.read(mine[some]) - mean

    with team.together():
        first = slab.data.read(rows[:1])[0].astype(float)
        total = sum((block.sum(axis=0) for block in less(first)), np.zeros(size))
    mean = first + team.sum(total) / len(rows)
    with team.together():
        for block in less(mean):
            dsyrk(1.0, (block * whole_root).T, 1.0, gram, overwrite_c=True)
            advance(len(block) / len(mine))
    gram = team.sum(gram)
    values, vectors, energy_total = team.on_root(lambda: _leading(gram, modes, energy))
    with team.together():
        parts = [block @ (whole_root[:, None] * vectors / values) for block in less(mean)]
    return Spectrum(
        values, np.concatenate([part for held in team.gather(parts) for part in held]), energy_total
    )


def gram_spectrum(
    slab: Slab,
    rows: Rows,
    root: Matrix,
    modes: int,
    energy: float | None,
    double: bool,
    advance: Advance,
) -> Spectrum:
    fast = not (double or energy) and single.pays_off(slab, rows, modes)
    if fast and (spectrum := _in_single_precision(slab, rows, root, modes, advance)):
        return spectrum
    method = _by_snapshots if len(rows) <= slab.data.layout.size else _by_points
    return method(slab, rows, root, modes, energy, advance)
