"""The few statistics by which runs of one flow are compared."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from podleap.arrays import Matrix
from podleap.layout import FieldLayout, Layout
from podleap.metrics.errors import relative_difference
from podleap.metrics.jet import JetAxes, JetProfile, jet_profiles
from podleap.metrics.moments import MomentSource, jackknife
from podleap.sweep import Source, Sweep


def velocity_fields(layout: Layout) -> list[FieldLayout]:
    """The group "velocity", or else all fields but the polymer."""
    plain = [field for field in layout.values() if not field.polymer] or list(layout.values())
    return [field for field in plain if field.group == "velocity"] or plain


@dataclass(frozen=True)
class Summary:
    profile: JetProfile | None
    mean_trace: float | None
    """The mean over space and time of tr S^2: tr C, times the Peterlin factor if bounded."""
    difference: dict[str, float]
    """Each statistic's relative L2 difference from that of a baseline."""


@dataclass(frozen=True)
class FlowStatistics:
    """Its methods are collective, and take a source of `count` samples."""

    layout: Layout
    weights: Source
    jet: JetAxes | None
    sweep: Sweep

    def _profiles(self, count: int, samples: MomentSource) -> Sequence[JetProfile | None]:
        if self.jet is None:
            return [None] * count
        wholes = jet_profiles(
            self.jet.field_among(velocity_fields(self.layout)),
            self.jet,
            count,
            lambda field, points: np.array([one.mean for one in samples(field, points)]),
            self.sweep,
        )
        near = wholes[0].x <= self.jet.end
        return [
            JetProfile(one.x[near], one.centreline[near], one.thickness[near]) for one in wholes
        ]

    def _mean_traces(self, count: int, samples: MomentSource) -> Sequence[float | None]:
        if not (polymer := self.layout.polymer):
            return [None] * count

        def integrals(field: FieldLayout, points: slice) -> Matrix:
            weights = self.weights(field, points)[0]
            squares = [(one.mean**2 + one.variance) @ weights for one in samples(field, points)]
            return np.array(
                [weights.sum() / len(polymer), *np.multiply(field.multiplicity, squares)]
            )

        volume, *traces = self.sweep.total(polymer, (1 + count,), integrals)
        return [float(trace / volume) for trace in traces]

    def _field_differences(self, count: int, samples: MomentSource, baseline: int) -> Matrix:
        """(count, 2): of the velocity's mean and RMS."""

        def squares(field: FieldLayout, points: slice) -> Matrix:
            values = np.array([(one.mean, np.sqrt(one.variance)) for one in samples(field, points)])
            apart = np.concatenate([values[None, baseline], values - values[baseline]])
            return np.asarray(np.square(apart) @ self.weights(field, points)[0])

        sums = self.sweep.total(velocity_fields(self.layout), (1 + count, 2), squares)
        with np.errstate(all="ignore"):
            return np.asarray(np.sqrt(sums[1:] / sums[0]))

    def summarise(self, count: int, samples: MomentSource, baseline: int) -> list[Summary]:
        profiles, traces = self._profiles(count, samples), self._mean_traces(count, samples)
        fields, summaries = self._field_differences(count, samples, baseline).tolist(), []
        for profile, trace, (mean, rms) in zip(profiles, traces, fields, strict=True):
            difference = {
                name: relative_difference(getattr(profile, name), getattr(profiles[baseline], name))
                for name in (("centreline", "thickness") if profile else ())
            } | {"mean_field": mean, "rms_field": rms}
            if trace is not None:
                difference["mean_trace"] = relative_difference(
                    np.array([trace]), np.array([traces[baseline]])
                )
            summaries.append(Summary(profile, trace, difference))
        return summaries

    def sampling_errors(self, count: int, batches: MomentSource) -> dict[str, float]:
        """The standard error of each difference, by the jackknife over consecutive batches."""

        _, *summaries = self.summarise(1 + count, lambda *stretch: jackknife(batches(*stretch)), 0)
        return {
            name: float(
                np.sqrt((count - 1) * np.mean([one.difference[name] ** 2 for one in summaries]))
            )
            for name in summaries[0].difference
        }
