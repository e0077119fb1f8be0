"""The results of a hybrid run."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from podleap._core import REASONS, Error
from podleap.arrays import Array, Matrix, Rows
from podleap.layout import FieldLayout, Layout
from podleap.metrics.moments import ModalMoments, Moments, joined
from podleap.metrics.projection import Expansion
from podleap.model import Model
from podleap.parallel import Team
from podleap.results.log import Log
from podleap.sweep import Sweep

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Stage:
    """The part of a run that one model served."""

    model: Model
    log: Log
    learnt: bool = False
    """Whether the run itself recorded and fitted the model."""


@dataclass(frozen=True, repr=False)
class HybridRun:
    """Statistics and snapshots of DNS and ROM stretches together. Print it for a summary."""

    layout: Layout
    stages: list[Stage]
    dns_snapshots: int
    solver_moments: Callable[[FieldLayout, slice], Moments]
    """Of the snapshots that the solver computed, on a stretch of a field."""
    time: float
    seconds: dict[str, float] | None
    """None if only the log is known."""
    computed: int
    """How many snapshots the solver computed, those that were rolled back included."""
    last_reason: str = ""

    @property
    def dns(self) -> Moments:
        """Of the snapshots that the solver computed, over the reduced vector."""
        self.verify()
        return joined(self.layout, self.solver_moments)

    def verify(self, team: Team | None = None) -> None:
        for stage in self.stages:
            stage.model.verify(team)

    @property
    def events(self) -> list[dict[str, Any]]:
        """Each line of the logs."""
        return [event for stage in self.stages for event in stage.log.events]

    @cached_property
    def _leapt_moments(self) -> list[ModalMoments]:
        return [ModalMoments(one.model, [one.log.coefficients[one.log.rom]]) for one in self.stages]

    def rom_moments(self, field: FieldLayout, points: slice) -> Moments:
        """Of the snapshots that were leapt over, with the variance that the modes cut off."""
        parts = (source(field, points)[0] for source in self._leapt_moments)
        return sum(parts, Moments.empty(points.stop - points.start))

    @cached_property
    def rom(self) -> Moments:
        """The same over the reduced vector."""
        self.verify()
        return joined(self.layout, self.rom_moments)

    @property
    def moments(self) -> Moments:
        """Over the reduced vector, which `layout.split` cuts into fields."""
        return self.dns + self.rom

    @property
    def mean(self) -> dict[str, Array]:
        return self.layout.split(self.moments.mean)

    @property
    def rms(self) -> dict[str, Array]:
        """About the mean."""
        return self.layout.split(np.sqrt(self.moments.variance))

    @property
    def times(self) -> Matrix:
        """Of the snapshots that a model has seen or forecast."""
        return np.concatenate([np.zeros(0), *(stage.log.times for stage in self.stages)])

    @property
    def leapt(self) -> NDArray[np.bool_]:
        """Which of `times` are forecasts."""
        return np.concatenate([np.zeros(0, bool), *(stage.log.rom for stage in self.stages)])

    def plot(self) -> Figure:
        """The first coefficient in time, and the mean and RMS of the first fields."""
        from podleap.pages.plane import Plane
        from podleap.pages.run import run_figure

        if not self.stages:
            raise Error("this run has no model yet, and so nothing to plot.")
        logs = [stage.log for stage in self.stages if len(stage.log.times)]
        first_mode = np.concatenate([np.zeros(0), *(log.coefficients[:, 0] for log in logs)])
        layout = self.layout.placed_like(self.stages[-1].model.layout)
        self.verify()
        pictures = {
            name: Plane().pictures(layout[name], ["mean", "RMS"], self.mean_and_rms, Sweep())
            for name in list(layout)[:2]
        }
        return run_figure(pictures, self.times, first_mode, self.leapt)

    def mean_and_rms(self, field: FieldLayout, points: slice) -> Matrix:
        moments = self.solver_moments(field, points) + self.rom_moments(field, points)
        return np.array([moments.mean, np.sqrt(moments.variance)])

    def fields(self, rows: Any = slice(None)) -> dict[str, Array]:
        """The snapshots at `times[rows]`, time first, as far as the modes hold them. They lack the
        small scales, whose variance `rms` includes."""
        wanted = np.atleast_1d(np.arange(len(self.times))[rows])
        dtype = self.stages[0].model.dtype if self.stages else float
        states = np.empty((len(wanted), self.layout.size), dtype)
        self.verify()
        for field, points in Sweep().over(self.layout.values()):
            states[:, field.in_vector(points)] = self.states(field, points)(wanted)
        return self.layout.split(states)

    def states(self, field: FieldLayout, points: slice) -> Callable[[Rows], Array]:
        """The same on a stretch of a field, as a function of the rows."""
        stages = [(Expansion(one.model, field, points), one.log) for one in self.stages]

        def at(rows: Rows) -> Array:
            dtype, first = self.stages[0].model.dtype if stages else float, 0
            states = np.empty((len(rows), points.stop - points.start), dtype)
            for expansion, log in stages:
                if (own := (first <= rows) & (rows < first + len(log.times))).any():
                    states[own] = expansion(log.coefficients[rows[own] - first])
                first += len(log.times)
            return states

        return at

    def _costs(self, snapshots: int) -> dict[str, Any]:
        if (seconds := self.seconds) is None:
            return {}
        per_snapshot = seconds["solver"] / max(self.computed, 1)
        saved = per_snapshot - (seconds["wall"] - seconds["learning"]) / max(snapshots, 1)
        costs = [stage.model.manifest["cost"] for stage in self.stages]
        recording = per_snapshot * sum(cost["snapshots"] for cost in costs)
        fitting = sum(cost["fit_seconds"] for cost in costs)
        # A model that the run learnt is in its wall time already, and its snapshots count.
        given = costs[: len(costs) - sum(stage.learnt for stage in self.stages)]
        training = sum(per_snapshot * cost["snapshots"] + cost["fit_seconds"] for cost in given)
        return {
            "wall_seconds": seconds["wall"],
            "solver_seconds": seconds["solver"],
            "dns_seconds_per_snapshot": per_snapshot,
            "speed_up": per_snapshot * snapshots / seconds["wall"],
            "speed_up_with_training": per_snapshot * snapshots / (seconds["wall"] + training),
            "equal_cost_snapshots": max(round(seconds["wall"] / max(per_snapshot, 1e-9)), 1),
            "recording_seconds": recording,
            "fit_seconds": fitting,
            "break_even_snapshots": round((recording + fitting) / saved) if saved > 0 else None,
        }

    @property
    def summary(self) -> dict[str, Any]:
        """Counts of snapshots, events and their reasons, and the costs."""
        events = [event for event in self.events if not event.get("replay")]
        kinds = Counter(event["kind"] for event in events)
        replays = [one for one in self.events if one.get("replay") and not one["on_probation"]]
        leapt = int(self.leapt.sum())
        snapshots = self.dns_snapshots + leapt
        return {
            "time": self.time,
            "snapshots": {"all": snapshots, "dns": self.dns_snapshots, "rom": leapt},
            "events": {kind: kinds[kind] for kind in ("leap", "commit", "rollback", "decline")},
            "unverified": [time for stage in self.stages for time in stage.log.unverified],
            "replays": len(replays),
            "defect": replays[-1]["defect"] if replays else None,
            "reasons": Counter(REASONS.get(event.get("code"), event["reason"]) for event in events),
            "last_reason": self.last_reason,
            "models": [str(stage.model.path) for stage in self.stages],
        } | self._costs(snapshots)

    def __repr__(self) -> str:
        return "\n".join(describe_run(self.summary))


def describe_run(summary: dict[str, Any]) -> list[str]:
    counts, events = summary["snapshots"], summary["events"]
    if events["commit"]:
        leaps = (
            f"{events['commit']} leaps covered {counts['rom']} of them; "
            f"{events['rollback']} were rolled back and {events['decline']} declined."
        )
    else:
        silent = summary["last_reason"] or "the run is too short"
        usual = max(summary["reasons"], key=summary["reasons"].get, default=silent)
        leaps = f"No leap stands. The usual reason: {usual}."
    for time in summary["unverified"]:
        leaps += f" The leap from t = {time:g} is unverified: the host restarted during probation."
    if summary["defect"] is not None:
        leaps += (
            f" The last of {summary['replays']} replays had a defect of {summary['defect']:.1e}."
        )
    if "wall_seconds" not in summary:
        return [f"{counts['all']} snapshots, up to t = {summary['time']:g}. {leaps}"]
    wall, speed_up = summary["wall_seconds"], summary["speed_up"]
    control = summary.get("equal_cost_seconds")
    even = summary["break_even_snapshots"] if events["commit"] else None
    return [
        f"{counts['all']} snapshots took {wall:.1f} s, where the solver alone would take "
        f"{speed_up * wall:.1f} s: a speed-up of {speed_up:.1f}. {leaps}",
        f"Recording the training snapshots costs {summary['recording_seconds']:.0f} s and fitting "
        f"{summary['fit_seconds']:.0f} s, which "
        + (f"a run of {even} snapshots wins back." if even else "this run does not win back.")
        + f" With them counted, the gain is {summary['speed_up_with_training']:.1f}.",
        *([f"The plain DNS of equal cost took {control:.1f} s."] if control else []),
    ]
