"""The mean and variance of each point, from snapshots or from their coefficients."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from podleap.arrays import Matrix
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


def joined(layout: Layout, source: Callable[[FieldLayout, slice], Moments]) -> Moments:
    """Over the whole reduced vector, on one process."""
    parts = [source(field, points) for field, points in Sweep().over(layout.values())]
    return Moments(
        parts[0].count,
        np.concatenate([part.mean for part in parts]),
        np.concatenate([part.variance for part in parts]),
    )


class ModalMoments:
    """The moments of the states that series of coefficients stand for, with what the modes cut
    off. A `MomentSource`."""

    def __init__(self, model: Model, series: Sequence[Matrix]) -> None:
        self._model = model
        self._series = [
            (len(one), one.mean(axis=0), np.atleast_2d(np.cov(one.T, bias=True)))
            if len(one)
            else (0, np.zeros(model.modes), np.zeros((model.modes, model.modes)))
            for one in series
        ]

    def __call__(self, field: FieldLayout, points: slice) -> list[Moments]:
        modes, centre, cut_off = (
            self._model.stretch(name, field, points).astype(float)
            for name in ("modes", "mean", "residual_variance")
        )
        return [
            Moments(
                count,
                centre[0] + mean @ modes,
                np.einsum("mp,mp->p", covariance @ modes, modes) + cut_off[0],
            )
            if count
            else Moments.empty(modes.shape[1])
            for count, mean, covariance in self._series
        ]
