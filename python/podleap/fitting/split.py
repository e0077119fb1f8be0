"""Training, validation and test spans, in that order in time."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from podleap._core import Error
from podleap.arrays import Rows
from podleap.forecasters.series import Span

DEFAULT_SPLIT = (0.7, 0.1, 0.2)
FEWEST_TRAINING, FEWEST_VALIDATION = 8, 2


@dataclass(frozen=True)
class Split:
    """The test spans are left out: nothing that is fitted may see them."""

    train: list[Span]
    validation: list[Span]

    @property
    def train_rows(self) -> Rows:
        return np.concatenate([np.arange(span.first, span.end) for span in self.train])

    @property
    def seen_rows(self) -> Rows:
        return np.concatenate([np.arange(span.history, span.end) for span in self.validation])

    def packed(self) -> Split:
        """The same spans, counted within `seen_rows`."""
        train, validation, start = [], [], 0
        for span in self.validation:
            shift = start - span.history
            train.append(Span(start, start, span.first + shift))
            validation.append(Span(start, span.first + shift, span.end + shift))
            start = span.end + shift
        return Split(train, validation)


def split_in_time(runs: list[range], shares: Sequence[float]) -> Split:
    if len(shares) != 3 or not (
        min(shares[:2]) > 0 and shares[2] >= 0 and abs(sum(shares) - 1) < 1e-6
    ):
        raise Error(
            f"--split is {shares}, but must be shares for training, validation and test that add "
            "up to 1."
        )
    train, validation = [], []
    for run in runs:
        middle, end = (
            run.start + round(len(run) * share) for share in (shares[0], shares[0] + shares[1])
        )
        train.append(Span(run.start, run.start, middle))
        validation.append(Span(run.start, middle, end))
    longest = [max(span.end - span.first for span in spans) for spans in (train, validation)]
    if longest[0] < FEWEST_TRAINING or longest[1] < FEWEST_VALIDATION:
        raise Error(
            f"there are too few snapshots: the longest run leaves {longest[0]} for training and "
            f"{longest[1]} for validation, but a fit needs at least {FEWEST_TRAINING} and "
            f"{FEWEST_VALIDATION}."
        )
    return Split(train, validation)
