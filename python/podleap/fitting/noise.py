"""The noise that makes long rollouts keep the statistics."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from podleap.arrays import Matrix
from podleap.fitting.long_run import (
    MEMBERS,
    STEPS,
    Climate,
    Drift,
    affordable_members,
    noisy_rollouts,
)
from podleap.forecasters.forecaster import Forecaster, forecast_from
from podleap.forecasters.series import Series, cut

MOST_RESIDUALS = 4096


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
        drift = Drift.of(noisy_rollouts(noisy, validation, STEPS // 2, 0, members), climate)
        return drift.variance - 1, noisy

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
