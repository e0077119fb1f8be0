"""Frequency spectra."""

from __future__ import annotations

from scipy.signal import welch

from podleap.arrays import Matrix


def spectrum(signals: Matrix, interval: float, segment: int) -> tuple[Matrix, Matrix]:
    """Welch's one-sided power density about the mean, averaged over (members, time)."""
    centred = signals - signals.mean(axis=1, keepdims=True)
    frequencies, density = welch(
        centred, 1 / interval, nperseg=min(segment, signals.shape[1]), detrend=False
    )
    return frequencies[1:], density.mean(axis=0)[1:]
