"""The mean and variance of each point, from snapshots or from their coefficients."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from podleap.arrays import Matrix
from podleap.model import Model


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


class ModalMoments:
    """The moments of the states that coefficients stand for, with what the modes cut off."""

    def __init__(self, model: Model) -> None:
        self.modes, self.mean = model.array("modes"), model.array("mean")[0]
        self.residual_variance = model.array("residual_variance")[0]

    def __call__(self, coefficients: Matrix) -> Moments:
        if not len(coefficients):
            return Moments.empty(len(self.mean))
        mean = coefficients.mean(axis=0)
        covariance = (coefficients - mean).T @ (coefficients - mean) / len(coefficients)
        variance = (
            np.einsum("mp,mp->p", covariance @ self.modes, self.modes) + self.residual_variance
        )
        return Moments(len(coefficients), self.mean + mean @ self.modes, variance)
