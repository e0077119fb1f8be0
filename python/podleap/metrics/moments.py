"""The mean and variance of each point, from snapshots or from their coefficients."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from podleap.arrays import Array, Matrix
from podleap.layout import FieldLayout, Layout
from podleap.model import Model
from podleap.sweep import Sweep


@dataclass(frozen=True)
class Moments:
    count: int
    mean: Matrix
    variance: Matrix

    @classmethod
    def of(cls, snapshots: Matrix) -> Moments:
        return cls(
            len(snapshots), snapshots.mean(axis=0, dtype=float), snapshots.var(axis=0, dtype=float)
        )

    @classmethod
    def empty(cls, points: int) -> Moments:
        return cls(0, np.zeros(points), np.zeros(points))

    def __add__(self, other: Moments) -> Moments:
        count = self.count + other.count
        share, shift = other.count / max(count, 1), other.mean - self.mean
        variance = (1 - share) * (self.variance + share * shift**2) + share * other.variance
        return Moments(count, self.mean + share * shift, variance)


# Several samples' moments on a stretch of a field.
MomentSource = Callable[[FieldLayout, slice], Sequence[Moments]]


def jackknife(parts: Sequence[Moments]) -> list[Moments]:
    """Those of all the parts together, and then of all but each one."""
    count = sum(one.count for one in parts)
    mean = np.asarray(sum(one.count / count * one.mean for one in parts))
    shifts = [one.mean - mean for one in parts]
    squares = [
        one.count * (one.variance + shift**2) for one, shift in zip(parts, shifts, strict=True)
    ]
    total = np.asarray(sum(squares))
    found = [Moments(count, mean, total / count)]
    for one, shift, square in zip(parts, shifts, squares, strict=True):
        rest = count - one.count
        moved = shift * (one.count / rest)
        found.append(Moments(rest, mean - moved, np.maximum((total - square) / rest - moved**2, 0)))
    return found


def joined(layout: Layout, source: Callable[[FieldLayout, slice], Moments]) -> Moments:
    """Over the whole reduced vector, on one process."""
    parts = [source(field, points) for field, points in Sweep().over(layout.values())]
    return Moments(
        parts[0].count,
        np.concatenate([part.mean for part in parts]),
        np.concatenate([part.variance for part in parts]),
    )


def _mean_and_spread(series: Matrix, model: Model) -> tuple[Matrix, Array]:
    """The second is a root of the covariance, which no round-off lets give a negative variance."""
    if not len(series):
        return np.zeros(model.modes), np.zeros((0, model.modes))
    mean = series.mean(axis=0)
    return mean, np.asarray(np.linalg.qr((series - mean) / np.sqrt(len(series)), mode="r"))


class ModalMoments:
    """The moments of the states that series of coefficients stand for, with what the modes cut
    off. A `MomentSource`."""

    def __init__(self, model: Model, series: Sequence[Matrix]) -> None:
        self._model = model
        self._series = [(len(one), *_mean_and_spread(one, model)) for one in series]

    def __call__(self, field: FieldLayout, points: slice) -> list[Moments]:
        modes, centre, cut_off = (
            self._model.stretch(name, field, points).astype(float)
            for name in ("modes", "mean", "residual_variance")
        )
        found = []
        for count, mean, spread in self._series:
            if not count:
                found.append(Moments.empty(modes.shape[1]))
                continue
            spreads = spread @ modes
            variance = np.einsum("mp,mp->p", spreads, spreads) + cut_off[0]
            found.append(Moments(count, centre[0] + mean @ modes, variance))
        return found
