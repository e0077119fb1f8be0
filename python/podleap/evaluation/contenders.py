"""The test span, and everything that forecasts it: the models and their baselines."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from podleap import _core
from podleap.arrays import Matrix, Rows
from podleap.forecasters.forecaster import RollsOut, forecast_from
from podleap.forecasters.linear import fit_linear
from podleap.forecasters.series import Series, Span, cut
from podleap.metrics.projection import project_rows
from podleap.model import Model
from podleap.parallel import Team
from podleap.snapshots import Snapshots
from podleap.sweep import Sweep


def _first_unseen(model: Model, values: Matrix, times: Matrix, run: range) -> int:
    """The row after the last one of this run that the model was fitted or validated on."""
    seen, mine = model.array("coefficients"), values[run.start : run.stop]
    tolerance = 1e-4 * np.sqrt(np.square(seen).sum(axis=1).mean())
    seen_times, own_times = model.array("times")[:, 0], times[run.start : run.stop]

    def same(states: Matrix, state: Matrix) -> NDArray[np.bool_]:
        return np.asarray(np.linalg.norm(states - state, axis=1) < tolerance)

    unseen = run.start
    for first, _, end in model.spans:
        # Either the data reaches the end of the span, or it stops inside it.
        ends, stops = same(mine, seen[end - 1]), same(seen[first:end], mine[-1])
        if same(seen[first : end - 1], seen[end - 1]).any():
            # A periodic flow repeats its states, so only their times tell them apart.
            moment = 1e-3 * (model.interval or 1)
            ends &= np.abs(own_times - seen_times[end - 1]) < moment
            stops &= np.abs(seen_times[first:end] - own_times[-1]) < moment
        if ends.any():
            unseen = max(unseen, run.start + int(np.flatnonzero(ends)[-1]) + 1)
        elif stops.any():
            unseen = run.stop
    return unseen


@dataclass(frozen=True)
class Contender:
    name: str
    role: str
    """One of model, linear, floor, persistence and mean."""
    model: Model
    """Whose modes it works in."""
    series: Series
    team: Team
    forecaster: RollsOut | None = None

    def forecast(self, starts: Rows, steps: int, seed: int | None = None) -> Matrix:
        """Collective."""
        if forecaster := self.forecaster:
            return self.team.on_root(
                lambda: forecast_from(forecaster, self.series, starts, steps, seed)
            )
        if self.role == "floor":
            return cut(self.series.values, starts, 0, steps)
        last = cut(self.series.values, starts, -1, 0)
        return np.repeat(last if self.role == "persistence" else np.zeros_like(last), steps, axis=1)


def _linear_baseline(model: Model) -> RollsOut:
    """Fitted and tuned on the same spans as the model."""
    forcing = model.manifest["forecaster"]["forcing"]
    recorded = _core.RecordedSeries(model.array("coefficients"), model.array("times"), model.spans)
    windows = recorded.linear_windows(bool(forcing))
    return fit_linear(recorded, windows, max(windows), 1, forcing)


def _pod_of(model: Model) -> bytes:
    return model.singular_values.astype(np.float32).tobytes()


def line_up(models: Mapping[str, Model], data: Snapshots, sweep: Sweep) -> list[Contender]:
    """Collective. Models with the same POD share their baselines. All get the same test span."""
    bases: dict[bytes, Model] = {}
    for model in models.values():
        bases.setdefault(_pod_of(model), model)
    rows, team = np.arange(len(data)), sweep.team
    values = {key: project_rows(model, data, rows, sweep) for key, model in bases.items()}
    spans = [
        Span(
            run.start,
            max(
                _first_unseen(one, values[_pod_of(one)], data.times, run) for one in models.values()
            ),
            run.stop,
        )
        for run in data.spans
    ]
    series = {key: Series(values[key], data.times, spans) for key in bases}
    contenders = [
        Contender(name, "model", model, series[_pod_of(model)], team, model)
        for name, model in models.items()
    ]
    counts = [model.modes for model in bases.values()]
    for number, (key, model) in enumerate(bases.items(), 1):
        label = f", N = {model.modes}" if counts.count(model.modes) == 1 else f", POD {number}"
        suffix = label if len(bases) > 1 else ""
        contenders.append(
            Contender(
                f"linear baseline{suffix}",
                "linear",
                model,
                series[key],
                team,
                _linear_baseline(model),
            )
        )
        contenders.append(Contender(f"POD floor{suffix}", "floor", model, series[key], team))
    first = contenders[0]
    return contenders + [
        Contender(role, role, first.model, first.series, team) for role in ("persistence", "mean")
    ]
