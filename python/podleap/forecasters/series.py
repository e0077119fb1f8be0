"""Coefficients in time, and the windows that can be cut from them."""

from __future__ import annotations

from dataclasses import astuple, dataclass, replace

import numpy as np

from podleap import _core
from podleap.arrays import Matrix, Rows


@dataclass(frozen=True)
class Span:
    """Forecasts are checked against rows [first, end), and may read from `history` on."""

    history: int
    first: int
    end: int


@dataclass(frozen=True)
class Series:
    values: Matrix
    """(snapshots, modes), of all runs. Only the spans may be used."""
    times: Matrix
    spans: list[Span]
    period: float | None = None

    @property
    def rows(self) -> Rows:
        return np.concatenate([np.arange(span.first, span.end) for span in self.spans])

    @property
    def longest(self) -> int:
        return max(span.end - span.first for span in self.spans)

    @property
    def channels(self) -> Matrix:
        """What a network reads: the coefficients, then the phase of any forcing."""
        if self.period is None:
            return self.values
        angle = 2 * np.pi * self.times / self.period
        return np.column_stack([self.values, np.cos(angle), np.sin(angle)])

    def over(self, spans: list[Span]) -> Series:
        return replace(self, spans=spans)

    def before(self) -> Series:
        """Over the rows that precede each span: the training rows, if these are held out."""
        return self.over([Span(span.history, span.history, span.first) for span in self.spans])

    def recorded(self) -> _core.RecordedSeries:
        """For the core, with the spans as the held-out rows."""
        return _core.RecordedSeries(self.values, self.times, [astuple(span) for span in self.spans])

    def starts(self, window: int, steps: int, most: int | None = None) -> Rows:
        """Rows with `window` snapshots before them and `steps` from them on, in one run."""
        every = np.concatenate(
            [
                np.arange(max(span.first, span.history + window), span.end - steps + 1)
                for span in self.spans
            ]
        )
        if most is None or len(every) <= most:
            return every
        return np.asarray(every[np.linspace(0, len(every) - 1, most).round().astype(int)])


def cut(values: Matrix, starts: Rows, first: int, end: int) -> Matrix:
    """(starts, end - first, ...), relative to each start."""
    return np.asarray(values[starts[:, None] + np.arange(first, end)])
