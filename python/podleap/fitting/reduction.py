"""All that a fit takes from the fields. What follows it sees only coefficients."""

from __future__ import annotations

import json
from dataclasses import dataclass, replace

import numpy as np

from podleap import _core
from podleap.arrays import Array, Matrix, Rows, blocks
from podleap.fitting.forecasting import Coefficients
from podleap.fitting.split import Split
from podleap.forecasters.series import Series
from podleap.pod import Basis


@dataclass(frozen=True)
class Reduction:
    """Rows count the training and validation snapshots only."""

    basis: Basis
    split: Split
    data_rows: Rows
    coefficients: Matrix
    energy: Matrix
    anomaly_weights: Array
    polymer_floor: float
    fluctuation: float
    """The RMS norm of a training snapshot about the mean, with a floor for steady flows."""

    def for_forecaster(self, period: float | None) -> Coefficients:
        data = self.basis.slab.data
        held_out = Series(
            self.coefficients, data.times[self.data_rows], self.split.validation, period
        )
        return Coefficients(held_out, self.energy, self.fluctuation, data.interval)

    def truncated(self, modes: int) -> Reduction:
        return replace(
            self, basis=self.basis.truncated(modes), coefficients=self.coefficients[:, :modes]
        )


def _anomaly_weights(basis: Basis, fluctuation: float) -> Array:
    slab, layout = basis.slab, json.dumps(basis.layout.to_manifest())
    parts = [(part.start, part.stop - part.start) for part in slab.local.values()]
    return _core.anomaly_weights(
        layout, parts, slab.weights, basis.variance, fluctuation, slab.team.comm
    )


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
    fluctuation = _core.fluctuation_of(basis.total_energy / len(basis.coefficients), mean_square)
    coefficients, energy = basis.project(rows)
    coefficients[packed.train_rows] = basis.coefficients
    return Reduction(
        basis,
        packed,
        rows,
        coefficients,
        energy,
        _anomaly_weights(basis, fluctuation),
        _polymer_floor(basis, split.train_rows),
        fluctuation,
    )
