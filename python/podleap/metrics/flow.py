"""The few statistics by which runs of one flow are compared."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from podleap.arrays import Matrix
from podleap.layout import FieldLayout, Layout
from podleap.metrics.errors import relative_difference
from podleap.metrics.jet import JetAxes, JetProfile, jet_profile
from podleap.metrics.moments import Moments


def velocity_fields(layout: Layout) -> list[FieldLayout]:
    """The group "velocity", or else all fields but the polymer."""
    plain = [field for field in layout.values() if not field.polymer] or list(layout.values())
    return [field for field in plain if field.group == "velocity"] or plain


@dataclass(frozen=True)
class FlowStatistics:
    layout: Layout
    weights: Matrix
    jet: JetAxes | None = None

    def profile(self, moments: Moments) -> JetProfile | None:
        if self.jet is None:
            return None
        field = velocity_fields(self.layout)[self.jet.streamwise]
        whole = jet_profile(self.layout.split(moments.mean)[field.name], field, self.jet)
        near = whole.x <= self.jet.end
        return JetProfile(whole.x[near], whole.centreline[near], whole.thickness[near])

    def mean_trace(self, moments: Moments) -> float | None:
        """The mean over space and time of tr S^2: tr C, times the Peterlin factor if bounded."""
        fields = self.layout.polymer
        if not fields:
            return None
        squares = moments.mean**2 + moments.variance
        trace = sum(field.multiplicity * squares[field.points] for field in fields)
        return float(np.average(trace, weights=self.weights[fields[0].points]))

    def _measures(self, moments: Moments) -> dict[str, tuple[Matrix, Matrix | float]]:
        points = np.concatenate(
            [np.arange(self.layout.size)[field.points] for field in velocity_fields(self.layout)]
        )
        measures: dict[str, tuple[Matrix, Matrix | float]] = {}
        if profile := self.profile(moments):
            measures |= {
                "centreline": (profile.centreline, 1.0),
                "thickness": (profile.thickness, 1.0),
            }
        measures["mean_field"] = moments.mean[points], self.weights[points]
        measures["rms_field"] = np.sqrt(moments.variance[points]), self.weights[points]
        if (trace := self.mean_trace(moments)) is not None:
            measures["mean_trace"] = np.array([trace]), 1.0
        return measures

    def differences(self, moments: Moments, reference: Moments) -> dict[str, float]:
        """Each statistic's relative L2 difference from the reference's."""
        theirs = self._measures(reference)
        return {
            name: relative_difference(values, *theirs[name])
            for name, (values, _) in self._measures(moments).items()
        }

    def sampling_errors(self, batches: Sequence[Moments]) -> dict[str, float]:
        """The same for the standard error, by the jackknife over consecutive batches."""
        nothing = Moments.empty(self.layout.size)
        whole = sum(batches, nothing)
        leaving_one = [
            self.differences(sum((one for one in batches if one is not left), nothing), whole)
            for left in batches
        ]
        return {
            name: float(
                np.sqrt((len(batches) - 1) * np.mean([one[name] ** 2 for one in leaving_one]))
            )
            for name in leaving_one[0]
        }
