"""All that a fit takes from the fields. What follows it sees only coefficients."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from podleap import _core
from podleap.arrays import Matrix, Rows, blocks
from podleap.fitting.split import Split
from podleap.forecasters.series import Series
from podleap.pod import Basis
from podleap.pod.scaling import STEADY

# Of a group's mean variance. It keeps points that never moved from having an infinite say.
VARIANCE_FLOOR = 1e-3


@dataclass(frozen=True)
class Reduction:
    """Rows count the training and validation snapshots only."""

    basis: Basis
    split: Split
    data_rows: Rows
    coefficients: Matrix
    energy: Matrix
    anomaly_weights: Matrix
    polymer_floor: float
    fluctuation: float
    """The RMS norm of a training snapshot about the mean, with a floor for steady flows."""

    @property
    def residual(self) -> Matrix:
        missed = self.energy - np.square(self.coefficients).sum(axis=1)
        return np.asarray(np.sqrt(np.maximum(missed, 0)))

    def series(self, period: float | None) -> tuple[Series, Series]:
        """For training and for validation."""
        train = Series(
            self.coefficients, self.basis.slab.data.times[self.data_rows], self.split.train, period
        )
        return train, train.over(self.split.validation)

    def truncated(self, modes: int) -> Reduction:
        return replace(
            self, basis=self.basis.truncated(modes), coefficients=self.coefficients[:, :modes]
        )


def _anomaly_weights(basis: Basis, metric: Matrix, fluctuation: float) -> Matrix:
    """With these w, the anomaly is the fourth root of the sum of (w (x - mean)^2)^2."""
    slab, layout = basis.slab, basis.layout
    weights = np.empty(slab.size)
    groups = np.repeat(
        [one.group for one in layout.values()],
        [one.stop - one.start for one in slab.local.values()],
    )
    for group in sorted({field.group for field in layout.values()}):
        points = groups == group
        total = float(slab.team.sum(np.array([metric[points].sum()]))[0])
        # Groups are scaled alike, so a steady one is judged by the variance of the others.
        typical = fluctuation**2 / total if total else 1
        weights[points] = (metric[points] > 0) / (basis.variance[points] + VARIANCE_FLOOR * typical)
    return np.asarray(weights / np.sqrt(layout.size))


def _polymer_floor(basis: Basis, rows: Rows) -> float:
    """An eigenvalue of the root just below those of the training snapshots, but for outliers."""
    slab, fields = basis.slab, basis.layout.polymer
    if not fields:
        return 0.0
    some = np.unique(rows[np.linspace(0, len(rows) - 1, 16).astype(int)])
    stride, parts = max(fields[0].size >> 14, 1), [np.zeros((len(fields), 0))]
    with slab.team.together():
        for block in blocks(fields[0].size, len(some), 1 << 20)[slab.team.rank :: slab.team.size]:
            points = (slice(one.offset + block.start, one.offset + block.stop) for one in fields)
            parts.append(
                np.stack([slab.data.read(some, one)[:, ::stride].ravel() for one in points])
            )
    return _core.polymer_floor(np.hstack(parts), slab.team.comm)


def reduce_snapshots(basis: Basis, split: Split) -> Reduction:
    slab, rows, packed = basis.slab, split.seen_rows, split.packed()
    metric = slab.metric(basis.layout)
    mean_square = float(slab.team.sum(np.array([metric @ basis.mean**2]))[0])
    fluctuation = max(basis.total_energy / len(basis.coefficients), STEADY**2 * mean_square) ** 0.5
    coefficients, energy = basis.project(rows)
    coefficients[packed.train_rows] = basis.coefficients
    return Reduction(
        basis,
        packed,
        rows,
        coefficients,
        energy,
        _anomaly_weights(basis, metric, fluctuation),
        _polymer_floor(basis, split.train_rows),
        fluctuation,
    )
