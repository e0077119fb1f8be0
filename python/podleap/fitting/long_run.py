"""What long noisy rollouts do to the statistics, and the noise that keeps them."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from podleap.forecasters.forecaster import Forecaster, forecast_from
from podleap.forecasters.series import Matrix, Series, cut

STEPS = 400
MEMBERS = 32
LAGS = (1, 3)
MOST_RESIDUALS = 4096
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


def _power(covariance: Matrix, exponent: float) -> Matrix:
    squares, vectors = np.linalg.eigh(covariance)
    return np.asarray(vectors * squares**exponent @ vectors.T)


def _climate_map(simulated: Matrix, real: Matrix) -> Matrix:
    """The least distortion that gives noisy rollouts the mean and covariance of the flow.

    One gain can set only the total variance. A network damps what it cannot predict, and so shifts
    the rest among the modes, which cost 10% in the RMS field of the chaotic jet.
    """
    modes, total = real.shape[1], real.var(axis=0).sum()
    ours, theirs = (
        np.atleast_2d(np.cov(one.T)) + 1e-4 * total / modes * np.eye(modes)
        for one in (simulated, real)
    )
    root, inverse_root = _power(ours, 0.5), _power(ours, -0.5)
    out = inverse_root @ _power(root @ theirs @ root, 0.5) @ inverse_root
    shift = real.mean(axis=0) - simulated.mean(axis=0) @ out
    if np.square(simulated @ out + shift - simulated).sum(axis=1).mean() < 0.05**2 * total:
        return np.zeros((0, modes))
    back = np.linalg.inv(out)
    return np.vstack([back, -shift @ back, out, shift])


def with_noise(forecaster: Forecaster, seen: Series, validation: Series) -> Forecaster:
    """Adds its residuals, scaled so that long rollouts keep the variance.

    Residuals on training data are too small, and drawing them independently loses their
    correlation in time, so the scale that is right has to be found by trial.
    """
    starts = seen.starts(forecaster.window, forecaster.ahead, most=MOST_RESIDUALS)
    misses = cut(seen.values, starts, 0, forecaster.ahead) - forecast_from(
        forecaster, seen, starts, forecaster.ahead
    )
    residuals = np.nan_to_num(misses.reshape(len(starts), -1), posinf=0, neginf=0).clip(-1e30, 1e30)
    residuals -= residuals.mean(axis=0)
    climate = Climate.of(seen)
    members = affordable_members(forecaster, 8, 128)

    def trial(gain: float) -> tuple[float, Forecaster]:
        noisy = replace(
            forecaster,
            residuals=gain * residuals,
            training=forecaster.training | {"noise_gain": gain},
        )
        return Drift.of(
            noisy_rollouts(noisy, validation, STEPS // 2, 0, members), climate
        ).variance - 1, noisy

    low, high = 0.25, 4.0
    trials = []
    for _ in range(7):
        gain = float(np.sqrt(low * high))
        trials.append(trial(gain))
        if abs(trials[-1][0]) < 0.01:
            break
        low, high = (low, gain) if trials[-1][0] > 0 else (gain, high)
    # Where noise hardly moves the variance, as on a limit cycle, more of it only does harm.
    excess, noisy = min(
        trials, key=lambda pair: abs(pair[0]) + 0.1 * abs(np.log(pair[1].training["noise_gain"]))
    )
    # The map is a finishing touch, and needs many samples to do more good than harm. For a model
    # that misses next to nothing, it would only copy the sampling error of the data.
    exact = residuals.var(axis=0).sum() < 1e-6 * climate.variance
    if abs(excess) > 0.25 or members < MEMBERS or exact:
        return noisy
    rollouts = noisy_rollouts(noisy, validation, 2 * STEPS, 3, members)[:, STEPS // 4 :]
    if Drift.of(rollouts, climate).bounded == 0:
        return noisy
    return replace(
        noisy,
        climate_map=_climate_map(rollouts.reshape(-1, rollouts.shape[2]), seen.values[seen.rows]),
    )
