"""What a hybrid run leaves."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from podleap._core import Error
from podleap.hybrid.log import Log
from podleap.layout import Layout
from podleap.metrics.moments import ModalMoments, Moments
from podleap.model import Model


@dataclass(frozen=True)
class Stage:
    """The part of a run that one model served."""

    model: Model
    log: Log


@dataclass(frozen=True)
class HybridRun:
    layout: Layout
    stages: list[Stage]
    dns_snapshots: int
    gathered: Moments | None
    time: float
    seconds: dict[str, float]
    computed: int
    """How many snapshots the solver computed, those that were rolled back included."""

    @property
    def dns(self) -> Moments:
        """Of the snapshots that the solver computed, over the reduced vector."""
        if self.gathered is None:
            raise Error(
                f"the flow has {self.layout.size} values, too many for each rank to hold their "
                "statistics. The checkpoint has the mean and variance of the DNS stretches, as the "
                'carried fields "podleap.moments.0" and "podleap.moments.1".'
            )
        return self.gathered

    @property
    def events(self) -> list[dict[str, Any]]:
        return [event for stage in self.stages for event in stage.log.events]

    @cached_property
    def rom(self) -> Moments:
        """Of the snapshots that were leapt over, with the variance that the modes cut off."""
        total = Moments.empty(self.layout.size)
        for stage in self.stages:
            part = ModalMoments(stage.model)(stage.log.coefficients[stage.log.rom])
            mean, variance = (
                self.layout.reorder(values, stage.model.layout)
                for values in (part.mean, part.variance)
            )
            total += Moments(part.count, mean, variance)
        return total

    @property
    def moments(self) -> Moments:
        return self.dns + self.rom

    @property
    def summary(self) -> dict[str, Any]:
        kinds = Counter(event["kind"] for event in self.events)
        leapt = sum(int(stage.log.rom.sum()) for stage in self.stages)
        snapshots, seconds = self.dns_snapshots + leapt, self.seconds
        per_snapshot = seconds["solver"] / max(self.computed, 1)
        saved_per_snapshot = per_snapshot - (seconds["wall"] - seconds["learning"]) / max(
            snapshots, 1
        )
        costs = [stage.model.manifest["cost"] for stage in self.stages]
        recording = per_snapshot * sum(cost["snapshots"] for cost in costs)
        fitting = sum(cost["fit_seconds"] for cost in costs)
        return {
            "time": self.time,
            "snapshots": {"all": snapshots, "dns": self.dns_snapshots, "rom": leapt},
            "events": {kind: kinds[kind] for kind in ("leap", "commit", "rollback", "decline")},
            "reasons": Counter(
                event["reason"].partition(": ")[0].partition(" at step")[0].partition(" by step")[0]
                for event in self.events
            ),
            "models": [str(stage.model.path) for stage in self.stages],
            "wall_seconds": seconds["wall"],
            "solver_seconds": seconds["solver"],
            "dns_seconds_per_snapshot": per_snapshot,
            "speed_up": per_snapshot * snapshots / seconds["wall"],
            "recording_seconds": recording,
            "fit_seconds": fitting,
            "break_even_snapshots": round((recording + fitting) / saved_per_snapshot)
            if saved_per_snapshot > 0
            else None,
        }
