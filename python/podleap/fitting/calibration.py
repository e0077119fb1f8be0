"""How far a model may leap, and what a familiar state is."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from podleap import _core
from podleap.arrays import Matrix
from podleap.fitting.reduction import Reduction
from podleap.forecasters.forecaster import Forecaster, forecast_from
from podleap.forecasters.series import Series, Span, cut

LONGEST_LEAP = _core.LONGEST_LEAP
SHORTEST_LEAP = 4
STRETCH = 8
# Over the largest in the recording, since a longer run finds larger states.
NORM_MARGIN = 1.25
# Standard deviations of the logarithm on held-out data: 3e-5 false alarms a sample if log-normal.
ALARM_DEVIATIONS = 4


def _limit(values: Matrix, held_out: Matrix) -> float:
    logarithms = np.log(held_out + 1e-6 * values.max() + 1e-300)
    by_spread = np.exp(logarithms.mean() + ALARM_DEVIATIONS * logarithms.std())
    return float(np.clip(by_spread, 1.15 * values.max(), 2 * values.max()))


def _field_errors(
    forecaster: Forecaster, series: Series, steps: int, reduction: Reduction
) -> Matrix:
    """At each step, with what the modes cut off, over the fluctuation."""
    starts = series.starts(forecaster.window, steps, most=16)
    if not len(starts):
        return np.full(1, np.inf)
    with np.errstate(all="ignore"):
        missed = np.square(
            forecast_from(forecaster, series, starts, steps) - cut(series.values, starts, 0, steps)
        ).sum(axis=2)
    squares = missed + cut(reduction.residual, starts, 0, steps) ** 2
    return np.asarray(np.sqrt(squares.mean(axis=0)) / reduction.fluctuation)


def _trajectory_snapshots(
    forecaster: Forecaster, validation: Series, reduction: Reduction, tolerance: float
) -> int:
    """The longest leap over which the field error stays within the tolerance."""
    held_out = min(max(3 * validation.longest // 4, 1), LONGEST_LEAP)
    errors = _field_errors(forecaster, validation, held_out, reduction)
    if not (errors <= tolerance).all():
        return int(np.argmin(errors <= tolerance))
    # The held-out span ended first. Longer rollouts end in it, but start in the training span.
    longest = max(span.end - span.history for span in validation.spans) - forecaster.window
    steps = min(max(3 * longest // 4, held_out), LONGEST_LEAP)
    last_parts = [
        Span(span.history, max(span.history, span.end - steps - held_out), span.end)
        for span in validation.spans
    ]
    errors = _field_errors(forecaster, validation.over(last_parts), steps, reduction)
    if not (errors <= tolerance).all():
        return max(int(np.argmin(errors <= tolerance)), held_out)
    # So did the recording. A phase error grows linearly, so allow for twice that.
    further = np.clip(0.5 * tolerance / max(errors.max(), 1e-12), 1, 4)
    return int(min(steps * further, LONGEST_LEAP))


def _is_stationary(seen: Series, validation: Series, reduction: Reduction) -> bool:
    """Whether the runs' first and second halves are alike, and the modes serve beyond training."""
    halves = (np.array_split(np.arange(span.first, span.end), 2) for span in seen.spans)
    early, late = map(np.concatenate, zip(*halves, strict=True))
    energy = reduction.energy[late].mean() / max(reduction.energy[early].mean(), 1e-300)
    shift = np.linalg.norm(seen.values[late].mean(axis=0) - seen.values[early].mean(axis=0))
    held_out = validation.rows
    captured = np.square(seen.values[held_out]).sum() / reduction.energy[held_out].sum()
    return bool(0.4 < energy < 2.5 and shift < 0.9 * reduction.fluctuation and captured > 0.3)


def _keeps_statistics(forecaster: Forecaster, seen: Series) -> bool:
    """Whether guided rollouts have the recording's variance, and change at its pace."""
    starts = seen.starts(forecaster.window, 1, most=8)
    rollouts = forecast_from(replace(forecaster, guide=seen), seen, starts, LONGEST_LEAP // 2, 0)
    pairs = cut(seen.values, seen.starts(1, 1), -1, 1)
    with np.errstate(all="ignore"):
        variance = rollouts.var(axis=(0, 1)).sum() / seen.values[seen.rows].var(axis=0).sum()
        pace = np.diff(rollouts, axis=1).std() / np.diff(pairs, axis=1).std()
    return bool(0.8 <= variance <= 1.25 and 0.8 <= pace <= 1.25)


def calibrate(
    forecaster: Forecaster,
    reduction: Reduction,
    seen: Series,
    tolerance: float,
    selection: dict[str, Any],
) -> dict[str, Any]:
    """The manifest's section; docs/hybrid.md explains it."""
    _, validation = reduction.series(seen.period)
    stretch = min(STRETCH, seen.longest - 1)
    stretches = cut(seen.values, seen.starts(1, stretch), -1, stretch)
    activity = np.sqrt(np.square(stretches[:, 1:]).sum(axis=2).mean(axis=1))
    change = np.sqrt(np.square(np.diff(stretches, axis=1)).sum(axis=2).mean(axis=1))
    largest_norm = NORM_MARGIN * float(np.linalg.norm(seen.values, axis=1).max())
    largest_error = tolerance * reduction.fluctuation
    trajectory = _trajectory_snapshots(forecaster, validation, reduction, tolerance)
    stationary = _is_stationary(seen, validation, reduction)
    # The recording would hide a forecaster that is plainly broken, but its joins would be jumps.
    linear, own = (selection["candidates"][row]["errors"][0] for row in (0, selection["chosen"]))
    sound = own <= 2 * linear + 2 * tolerance
    statistics = stationary and sound and _keeps_statistics(forecaster, seen)
    return {
        "tolerance": tolerance,
        "stationary": stationary,
        "trajectory_snapshots": trajectory if trajectory >= SHORTEST_LEAP else 0,
        "statistics_snapshots": LONGEST_LEAP if statistics else 0,
        "largest_error": largest_error,
        "largest_norm": max(largest_norm, largest_error),
        "largest_residual": max(
            _limit(reduction.residual, reduction.residual[validation.rows]), largest_error
        ),
        "stretch": stretch,
        "smallest_activity": 0.6 * float(activity.min()) if stationary else 0.0,
        "largest_change": max(1.5 * float(change.max()), largest_error),
    }
