"""All that a fit takes from the fields. What follows it sees only coefficients."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from podleap._core import Error
from podleap.arrays import Matrix, Rows
from podleap.fitting.split import Split
from podleap.forecasters.series import Series
from podleap.layout import POLYMER_COMPONENTS
from podleap.pod import Basis
from podleap.pod.scaling import STEADY

# Of a group's mean variance. It keeps points that never moved from having an infinite say.
VARIANCE_FLOOR = 1e-3
FLOOR_QUANTILE = 1e-3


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
    for group in sorted({field.group for field in layout.values()}):
        fields = [field for field in layout.values() if field.group == group]
        points = np.concatenate(
            [
                np.arange(slab.local[field.name].start, slab.local[field.name].stop)
                for field in fields
            ]
        )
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
    axes = 2 if len(fields) == 3 else 3
    some = np.unique(rows[np.linspace(0, len(rows) - 1, 16).astype(int)])
    stride, width = max(fields[0].size >> 14, 1), 1 << 16
    lowest = []
    with slab.team.together():
        for first in range(0, fields[0].size, width)[slab.team.rank :: slab.team.size]:
            end = min(first + width, fields[0].size)
            tensors = np.zeros((len(some), len(range(first, end, stride)), axes, axes))
            for field, name in zip(fields, POLYMER_COMPONENTS, strict=False):
                column, row = ("xyz".index(letter) for letter in name)
                tensors[..., row, column] = slab.data.read(
                    some, slice(field.offset + first, field.offset + end)
                )[:, ::stride]
            lowest.append(np.linalg.eigvalsh(tensors)[..., 0].ravel())
    everywhere = np.concatenate([part for parts in slab.team.gather(lowest) for part in parts])
    if np.median(everywhere) < 1e-7:
        raise Error(
            "the polymer is not positive definite at most points. Check the variable in --polymer, "
            "and that its components are in the order xx, xy, yy, zz, xz, yz."
        )
    return float(max(0.95 * everywhere.min(), 0.5 * np.quantile(everywhere, FLOOR_QUANTILE), 0))


def reduce_snapshots(basis: Basis, split: Split) -> Reduction:
    slab, rows, packed = basis.slab, split.seen_rows, split.packed()
    slab.data.verify(rows, slab.team)
    metric = slab.metric(basis.layout)
    mean_square = float(slab.team.sum(np.array([metric @ basis.mean**2]))[0])
    fluctuation = max(basis.total_energy / len(basis.coefficients), STEADY**2 * mean_square) ** 0.5
    held_out = np.setdiff1d(np.arange(len(rows)), packed.train_rows)
    energy, coefficients = np.zeros(len(rows)), np.zeros((len(rows), len(basis.modes)))
    with slab.team.sharing_cores(), slab.team.together():
        for panel in slab.panels(rows):
            centred = panel.values - basis.mean[panel.local]
            coefficients[held_out] += (
                centred[held_out] @ (basis.modes[:, panel.local] * metric[panel.local]).T
            )
            energy += np.square(centred, out=centred) @ metric[panel.local]
    coefficients = slab.team.sum(coefficients)
    coefficients[packed.train_rows] = basis.coefficients
    return Reduction(
        basis,
        packed,
        rows,
        coefficients,
        slab.team.sum(energy),
        _anomaly_weights(basis, metric, fluctuation),
        _polymer_floor(basis, split.train_rows),
        fluctuation,
    )
