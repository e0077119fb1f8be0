"""Spectra and mean profiles, from long rollouts and from the test span."""

from __future__ import annotations

from typing import Any

import numpy as np

from podleap.arrays import Matrix, Rows
from podleap.evaluation.contenders import Contender
from podleap.evaluation.measures import Measures, tame
from podleap.evaluation.probe import Probe
from podleap.layout import FieldLayout
from podleap.metrics.jet import JetAxes, jet_profiles
from podleap.metrics.projection import states_of
from podleap.metrics.spectra import spectrum

LONG_MEMBERS, LONG_STEPS = 8, 512


class LongRollouts:
    def __init__(self, measures: Measures) -> None:
        self._measures, self.data, self.series = measures, measures.data, measures.series
        self._long: dict[tuple[str, bool], Matrix] = {}

    @property
    def test_stretch(self) -> Rows:
        span = max(self.series.spans, key=lambda span: span.end - span.first)
        return np.arange(span.first, span.end)

    def long_run(self, one: Contender, noisy: bool) -> Matrix:
        """(members, steps, modes): long rollouts of a model, or the test span itself."""
        if one.role == "floor":
            return np.asarray(one.series.values[None, self.test_stretch])
        if (one.name, noisy) not in self._long:
            starts = self._measures.starts
            starts = starts[np.linspace(0, len(starts) - 1, LONG_MEMBERS).astype(int)]
            self._long[one.name, noisy] = tame(
                one.forecast(starts, LONG_STEPS, self._measures.seed if noisy else None)
            )
        return self._long[one.name, noisy]

    def _long_runners(self) -> list[Contender]:
        return [one for one in self._measures.contenders if one.role in ("model", "floor")]

    def spectra(self, probe: Probe) -> dict[str, Any]:
        interval, point = self.data.interval or 1.0, slice(probe.point, probe.point + 1)
        truth = self._measures.sweep.team.on_root(
            lambda: self.data.stretch(self.test_stretch, probe.field, point).T.astype(float)
        )
        segment = int(np.clip(truth.size // 3, min(truth.size, 8), LONG_STEPS // 2))
        frequencies, density = spectrum(truth, interval, segment)
        result: dict[str, Any] = {"probe": probe.name, "frequency": frequencies}
        for key, noisy in (("without_noise", False), ("with_noise", True)):
            result[key] = {"truth": density}
            for one in self._long_runners():
                shapes = one.model.stretch("modes", probe.field, point)[:, 0]
                result[key][one.name] = spectrum(
                    self.long_run(one, noisy) @ shapes, interval, segment
                )[1]
        result["energy_kept"] = {
            key: {name: float(curve.sum() / density.sum()) for name, curve in result[key].items()}
            for key in ("without_noise", "with_noise")
        }
        return result

    def jet(self, axes: JetAxes) -> dict[str, Any]:
        velocity, rows = self._measures.velocity, self.series.rows
        field = axes.field_among(velocity)
        runners, sweep = self._long_runners(), self._measures.sweep
        forecast = states_of(
            [(one.model, self.long_run(one, True).mean(axis=(0, 1))) for one in runners]
        )

        def means(field: FieldLayout, points: slice) -> Matrix:
            total = sum(
                self.data.stretch(rows[some], field, points).sum(axis=0, dtype=float)
                for some in sweep.row_blocks(len(rows), points)
            )
            truth = np.where(self.data.mask(field.in_vector(points)), np.nan, total / len(rows))
            return np.vstack([truth, forecast(field, points)])

        names = ["truth", *(one.name for one in runners)]
        profiles = jet_profiles(field, axes, len(names), means, sweep)
        return dict(zip(names, map(vars, profiles), strict=True))
