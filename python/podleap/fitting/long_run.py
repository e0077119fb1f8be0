"""What long noisy rollouts do to the statistics."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from podleap.arrays import Matrix
from podleap.forecasters.forecaster import Forecaster, forecast_from
from podleap.forecasters.series import Series, cut

STEPS = 400
MEMBERS = 32
LAGS = (1, 3)
# Over the largest in the data: noise passes beyond this now and then, but a flow does not.
NORM_MARGIN = 1.25


def _changes(sequences: Matrix) -> Matrix:
    """With a floor, since a periodic flow may not change at all over some lag."""
    floor = 1e-4 * np.square(sequences).sum(axis=2).mean() + 1e-300
    return np.sqrt(
        [
            np.square(sequences[:, lag:] - sequences[:, :-lag]).sum(axis=2).mean() + floor
            for lag in LAGS
        ]
    )


@dataclass(frozen=True)
class Climate:
    """Statistics of the coefficients that the fit has seen."""

    mean: Matrix
    variance: float
    changes: Matrix
    """The RMS change over each of LAGS."""
    largest_norm: float

    @classmethod
    def of(cls, seen: Series) -> Climate:
        values = seen.values[seen.rows]
        changes = _changes(cut(seen.values, seen.starts(0, max(LAGS) + 1), 0, max(LAGS) + 1))
        largest = NORM_MARGIN * np.linalg.norm(values, axis=1).max()
        return cls(values.mean(axis=0), float(values.var(axis=0).sum()), changes, float(largest))


@dataclass(frozen=True)
class Drift:
    """How the second half of some rollouts compares with the climate."""

    bounded: float
    """The share of all states within the largest plausible norm; 0 if any member runs away."""
    variance: float
    offset: float
    """Of the mean, over the RMS of the coefficients."""
    pace: float
    """The factor by which they change faster or slower than the flow."""

    @classmethod
    def of(cls, rollouts: Matrix, climate: Climate) -> Drift:
        with np.errstate(all="ignore"):
            norms = np.linalg.norm(rollouts, axis=2)
        if not (norms < 4 * climate.largest_norm).all():
            return cls(0, 1e30, 1e30, 1e30)
        late = rollouts[:, (rollouts.shape[1] - 1) // 2 :]
        return cls(
            float(np.mean(norms <= climate.largest_norm)),
            float(np.square(late - climate.mean).sum(axis=2).mean() / climate.variance),
            float(
                np.linalg.norm(late.mean(axis=(0, 1)) - climate.mean) / np.sqrt(climate.variance)
            ),
            float(np.exp(np.abs(np.log(_changes(rollouts) / climate.changes)).max())),
        )

    @property
    def keeps_statistics(self) -> bool:
        return (
            self.bounded >= 0.95
            and 0.85 <= self.variance <= 1.15
            and self.offset <= 0.25
            and self.pace <= 1.33
        )


def affordable_members(forecaster: Forecaster, fewest: int, most: int = 256) -> int:
    """As many as are cheap, since 32 leave an error of 10% in the variance. A deep network takes a
    thousand times longer than a linear map."""
    recurrent = forecaster.layers is None or forecaster.layers[0]["type"] != "flatten"
    cost = (forecaster.weights.size or 100_000) * (forecaster.window if recurrent else 1)
    return int(np.clip(3e7 * forecaster.ahead / cost, fewest, most))


def noisy_rollouts(
    forecaster: Forecaster, validation: Series, steps: int, seed: int, members: int
) -> Matrix:
    starts = np.resize(validation.starts(forecaster.window, 1, most=members), members)
    return forecast_from(forecaster, validation, starts, steps, seed)
