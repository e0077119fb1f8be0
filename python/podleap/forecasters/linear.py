"""Ridge regression of the next coefficients on the last few."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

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
    """The window and penalty whose short rollouts on held-out snapshots err least."""

    def best_of(window: int) -> tuple[float, Forecaster]:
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
        return min(((score(validation.errors(one)), one) for one in fits), key=lambda pair: pair[0])

    lowest, best = best_of(windows[0])
    for error, candidate in map(best_of, windows[1:]):
        if error < WORTHWHILE * lowest:
            lowest, best = error, candidate
    return best


def score(errors: Matrix) -> float:
    """The geometric mean over the steps, in which a gain of 1% counts alike at any step."""
    return float(np.exp(np.log(errors + 1e-12).mean()))
