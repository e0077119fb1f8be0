"""Ridge regression of the next coefficients on the last few."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from podleap.arrays import Matrix
from podleap.forecasters.architecture import Architecture
from podleap.forecasters.forecaster import Forecaster, Validation
from podleap.forecasters.series import Series, cut

WINDOWS = (1, 2, 3, 4, 6, 8, 12, 16)
PENALTIES = (1e-12, 1e-10, 1e-8, 1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 3e-2, 0.1, 0.3, 1)
MOST_INPUTS = 1024
# A longer window must do better than this to be preferred.
WORTHWHILE = 0.995
# Below this error the linear model leaves a network nothing to gain.
SOLVED = 2e-3
LARGEST_KINK_GAIN, KINK_STEPS = 5, 100


def regression_pairs(series: Series, window: int, ahead: int) -> tuple[Matrix, Matrix, Matrix]:
    """Inputs, targets, and what brings each input to the size of the coefficients."""
    starts, channels, modes = series.starts(window, ahead), series.channels, series.values.shape[1]
    targets = cut(channels, starts, 0, ahead)
    targets[..., modes:] = 0  # The engine supplies the phase.
    gain = np.where(np.arange(channels.shape[1]) < modes, 1 / series.values[series.rows].std(), 1)
    inputs = cut(channels, starts, -window, 0)
    return inputs.reshape(len(starts), -1), targets.reshape(len(starts), -1), np.tile(gain, window)


def _ridge_path(series: Series, window: int, ahead: int) -> Iterator[tuple[float, Matrix, Matrix]]:
    """The penalty, matrix (outputs, inputs) and bias of each fit."""
    inputs, targets, gain = regression_pairs(series, window, ahead)
    centred = (inputs - inputs.mean(axis=0)) * gain
    squares, vectors = np.linalg.eigh(centred.T @ centred)
    moments = vectors.T @ (centred.T @ targets)
    for penalty in PENALTIES:
        matrix = (vectors @ (moments / (squares + penalty * squares.mean())[:, None])).T * gain
        yield penalty, matrix, targets.mean(axis=0) - matrix @ inputs.mean(axis=0)


def _kink_gain(forecaster: Forecaster, validation: Validation) -> float:
    """By how much it magnifies an offset between the halves of its window. After each leap one half
    is forecast and the other the solver's, so a large gain feeds on its own errors."""
    series, starts = validation.series, validation.starts[:8]
    history = cut(series.values, starts, -forecaster.window, 0)
    size = 1e-2 * history.std()
    kinked = history.copy()
    kinked[:, : (forecaster.window + 1) // 2] += np.random.default_rng(0).normal(
        0, size, history[:, :1].shape
    )
    plain, disturbed = (
        forecaster.rollout(one, KINK_STEPS, time=series.times[starts - 1])
        for one in (history, kinked)
    )
    with np.errstate(all="ignore"):
        return float(np.sqrt(np.square(disturbed - plain).mean(axis=(0, 2)).max()) / size)


def default_windows(series: Series) -> list[int]:
    longest = min(series.longest // 4, MOST_INPUTS // series.channels.shape[1])
    return [window for window in WINDOWS if window <= max(longest, 1)]


def fit_linear(
    series: Series,
    validation: Validation,
    windows: Sequence[int],
    ahead: int,
    forcing: dict[str, float] | None,
) -> Forecaster:
    """The window and penalty whose short rollouts on held-out snapshots err least. A fit that is
    good enough to leap along the trajectory must also be steady at a kink."""

    def fits_of(window: int) -> list[tuple[float, Forecaster]]:
        layers = Architecture("linear", series.channels.shape[1], window, ahead).layers()
        fits = (
            Forecaster(
                "linear",
                series.values.shape[1],
                window,
                ahead,
                forcing,
                layers,
                np.concatenate([matrix.ravel(), bias]).astype(np.float32),
                training={"penalty": penalty},
            )
            for penalty, matrix, bias in _ridge_path(series, window, ahead)
        )
        return [(score(validation.errors(one)), one) for one in fits]

    def best_of(scored: list[list[tuple[float, Forecaster]]]) -> tuple[float, Forecaster]:
        (lowest, best), *longer = (min(fits, key=lambda pair: pair[0]) for fits in scored if fits)
        for error, candidate in longer:
            if error < WORTHWHILE * lowest:
                lowest, best = error, candidate
        return lowest, best

    scored = [fits_of(window) for window in windows]
    lowest, best = best_of(scored)
    if lowest >= SOLVED:
        return best
    steady = [
        [pair for pair in fits if _kink_gain(pair[1], validation) <= LARGEST_KINK_GAIN]
        for fits in scored
    ]
    best = best_of(steady)[1] if any(steady) else best
    return replace(best, training=best.training | {"lowest_error": lowest})


def score(errors: Matrix) -> float:
    """The geometric mean over the steps, in which a gain of 1% counts alike at any step."""
    return float(np.exp(np.log(errors + 1e-12).mean()))
