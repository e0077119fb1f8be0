"""How far a model may leap, and what a plausible state is, from held-out snapshots."""

from __future__ import annotations

from typing import Any

import numpy as np

from podleap.arrays import Matrix
from podleap.fitting.long_run import MEMBERS, Climate, Drift, affordable_members, noisy_rollouts
from podleap.fitting.reduction import Reduction
from podleap.forecasters.forecaster import Forecaster, forecast_from
from podleap.forecasters.series import Series, cut

LONGEST_LEAP = 1000
SHORTEST_LEAP = 4
STRETCH = 8
# Standard deviations of the logarithm on held-out data: 3e-5 false alarms a sample if log-normal.
ALARM_DEVIATIONS = 4


def _limit(values: Matrix, held_out: Matrix) -> float:
    logarithms = np.log(held_out + 1e-6 * values.max() + 1e-300)
    by_spread = np.exp(logarithms.mean() + ALARM_DEVIATIONS * logarithms.std())
    return float(np.clip(by_spread, 1.15 * values.max(), 2 * values.max()))


def _trajectory_snapshots(
    forecaster: Forecaster, validation: Series, reduction: Reduction, tolerance: float
) -> int:
    """The longest leap over which the field error, truncation included, stays within tolerance."""
    steps = min(max(3 * validation.longest // 4, 1), LONGEST_LEAP)
    starts = validation.starts(forecaster.window, steps, most=16)
    if not len(starts):
        return 0
    with np.errstate(all="ignore"):
        missed = np.square(
            forecast_from(forecaster, validation, starts, steps)
            - cut(validation.values, starts, 0, steps)
        ).sum(axis=2)
    error = (
        np.sqrt((missed + cut(reduction.residual, starts, 0, steps) ** 2).mean(axis=0))
        / reduction.fluctuation
    )
    if not (error <= tolerance).all():
        return int(np.argmin(error <= tolerance))
    # The held-out span ended first. A phase error grows linearly, so allow for twice that.
    return int(min(steps * np.clip(0.5 * tolerance / max(error.max(), 1e-12), 1, 4), LONGEST_LEAP))


def _is_stationary(train: Series, validation: Series, reduction: Reduction) -> bool:
    before, after = train.values[train.rows], validation.values[validation.rows]
    energy = reduction.energy[validation.rows].mean() / reduction.fluctuation**2
    offset = np.linalg.norm(after.mean(axis=0)) / np.sqrt(before.var(axis=0).sum())
    captured = np.square(after).sum() / reduction.energy[validation.rows].sum()
    return bool(0.4 < energy < 2.5 and offset < 0.9 and captured > 0.3)


def _statistics_snapshots(forecaster: Forecaster, validation: Series, climate: Climate) -> int:
    """The longest leap that keeps mean and variance, up to half the held-out snapshots."""
    steps = min(len(validation.rows) // 2, LONGEST_LEAP)
    if steps < SHORTEST_LEAP:
        return 0
    members = affordable_members(forecaster, MEMBERS)
    rollouts = noisy_rollouts(forecaster, validation, max(steps, 150), 1, members)
    if Drift.of(rollouts, climate).keeps_statistics:
        return steps
    while steps >= SHORTEST_LEAP and not Drift.of(rollouts[:, :steps], climate).keeps_statistics:
        steps = 3 * steps // 4
    # A leap too short to have drifted yet would still bias the run a little every time.
    return steps if steps >= 8 * SHORTEST_LEAP else 0


def calibrate(
    forecaster: Forecaster,
    reduction: Reduction,
    seen: Series,
    period: float | None,
    tolerance: float,
) -> dict[str, Any]:
    """The manifest's section; docs/hybrid.md explains it."""
    train, validation = reduction.series(period)
    climate = Climate.of(seen)
    stretch = min(STRETCH, seen.longest - 1)
    stretches = cut(seen.values, seen.starts(1, stretch), -1, stretch)
    activity = np.sqrt(np.square(stretches[:, 1:]).sum(axis=2).mean(axis=1))
    change = np.sqrt(np.square(np.diff(stretches, axis=1)).sum(axis=2).mean(axis=1))
    largest_error = tolerance * reduction.fluctuation
    trajectory = _trajectory_snapshots(forecaster, validation, reduction, tolerance)
    stationary = _is_stationary(train, validation, reduction)
    return {
        "tolerance": tolerance,
        "stationary": stationary,
        "trajectory_snapshots": trajectory if trajectory >= SHORTEST_LEAP else 0,
        "statistics_snapshots": _statistics_snapshots(forecaster, validation, climate)
        if stationary
        else 0,
        "largest_error": largest_error,
        "largest_norm": max(climate.largest_norm, largest_error),
        "largest_residual": max(
            _limit(reduction.residual, reduction.residual[validation.rows]), largest_error
        ),
        "largest_anomaly": max(_limit(reduction.anomaly, reduction.anomaly[validation.rows]), 1.0),
        "stretch": stretch,
        "smallest_activity": 0.6 * float(activity.min()) if stationary else 0.0,
        "largest_change": max(1.5 * float(change.max()), largest_error),
    }
