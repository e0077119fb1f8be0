"""The moments of the snapshots that the solver itself computed."""

from __future__ import annotations

import json

import numpy as np

from podleap import _core
from podleap.arrays import Matrix, indices_of
from podleap.hybrid.host import Host
from podleap.layout import Layout
from podleap.metrics.moments import Moments
from podleap.runs.stored import MOMENT_FIELDS

MOST_GATHERED = 1 << 25


class Tally:
    """Snapshots on probation are kept apart until their leap is committed."""

    def __init__(self, host: Host) -> None:
        self._team = host.team
        self.reader = _core.StateReader(host.comm)
        host.show_fields(self.reader)
        self._sums = np.zeros((4, len(self.reader.read())))
        self.layout = Layout.from_manifest(json.loads(self.reader.layout()))
        self._runs = self.reader.runs()
        self.counts = [0, 0]

    def _moments(self, pending: bool) -> Moments:
        return Moments(self.counts[pending], self._sums[2 * pending], self._sums[2 * pending + 1])

    def _store(self, pending: bool, moments: Moments) -> None:
        self.counts[pending] = moments.count
        self._sums[2 * pending], self._sums[2 * pending + 1] = moments.mean, moments.variance

    def add(self, snapshot: Matrix, *, pending: bool) -> None:
        self._store(pending, self._moments(pending) + Moments(1, snapshot, np.zeros(1)))

    def end_probation(self, *, keep: bool) -> None:
        if keep:
            self._store(False, self._moments(False) + self._moments(True))
        self._store(True, Moments.empty(1))

    def bind_to(self, checkpoint: _core.Checkpoint) -> None:
        indices = indices_of(self._runs)
        for name, values in zip(MOMENT_FIELDS, self._sums, strict=True):
            checkpoint.carry(name, values, indices=indices)

    def whole(self) -> Moments | None:
        """Collective. Over all points, unless they are too many for one of several ranks."""
        if self._team.size > 1 and self.layout.size > MOST_GATHERED:
            return None
        everywhere = np.zeros((2, self.layout.size))
        everywhere[:, indices_of(self._runs)] = self._sums[:2]
        return Moments(self.counts[0], *self._team.sum(everywhere))
