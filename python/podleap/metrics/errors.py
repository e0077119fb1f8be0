"""Errors of forecast fields against the horizon."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from podleap.arrays import Matrix

# A forecast has skill while its error is below this share of that of forecasting the mean.
SKILFUL = 0.9


def collocated(components: Sequence[Matrix]) -> list[Matrix]:
    """Averages staggered components, (time, *space) each, to the cell centres."""
    common = np.min([component.shape for component in components], axis=0)
    centred = []
    for component in components:
        for axis in np.flatnonzero(component.shape == common + 1):
            faces = np.moveaxis(component, axis, 0)
            component = np.moveaxis(0.5 * (faces[1:] + faces[:-1]), 0, axis)
        centred.append(component)
    return centred


class HorizonErrors:
    """Takes one forecast of a velocity vector a few steps at a time, as (steps, points) arrays.

    `eps` is the paper's <sqrt(sum over steps up to n of |v - v_predicted|^2)>, with <> the weighted
    sum over these points. `squared` is the weighted sum of each step's squared error.
    """

    def __init__(self, weights: Matrix) -> None:
        self._weights = weights
        self._so_far = np.zeros(len(weights))
        self.eps: list[float] = []
        self.squared: list[float] = []

    def add(self, differences: Sequence[Matrix]) -> None:
        for components in zip(*differences, strict=True):  # Step by step, to stay in the cache.
            squares = sum(np.square(component, dtype=float) for component in components)
            self._so_far += squares
            self.eps.append(float(np.sqrt(self._so_far) @ self._weights))
            self.squared.append(float(squares @ self._weights))


def running_mean(values: Matrix) -> Matrix:
    return np.cumsum(values) / np.arange(1, len(values) + 1)


def horizon_of_skill(errors: Matrix) -> int:
    """For how many steps the error stays below SKILFUL."""
    return int(np.argmin(np.append(errors < SKILFUL, False)))


def relative_difference(values: Matrix, reference: Matrix) -> float:
    """In the L2 norm, over the points at which both are defined."""
    defined = np.isfinite(values + reference)
    with np.errstate(all="ignore"):
        return float(
            np.linalg.norm((values - reference)[defined]) / np.linalg.norm(reference[defined])
        )
