"""A hybrid run's statistics beside its controls."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from podleap.arrays import Matrix
from podleap.metrics.flow import FlowStatistics, Summary
from podleap.metrics.likeness import likeness
from podleap.metrics.moments import ModalMoments, MomentSource
from podleap.results.run import HybridRun
from podleap.results.samples import DNS_STRETCHES, HYBRID, REFERENCE, TRAINING, Sample

BATCHES = 8


@dataclass(frozen=True)
class Comparison:
    summaries: dict[str, Summary]
    baseline: str
    table: dict[str, dict[str, Any]]
    series: dict[str, Matrix]
    """The coefficients of each sample that is one long history."""
    likeness: dict[str, dict[str, float | None]]


def compare(
    run: HybridRun,
    samples: Mapping[str, Sample],
    moments: MomentSource,
    statistics: FlowStatistics,
) -> Comparison:
    """Collective. Differences are from the reference, or else from the training snapshots."""
    stage = run.stages[-1]
    model, baseline = stage.model, REFERENCE if REFERENCE in samples else TRAINING
    found = statistics.summarise(len(samples), moments, list(samples).index(baseline))
    summaries = dict(zip(samples, found, strict=True))

    def sampling_errors(series: Matrix) -> dict[str, float] | None:
        """From the coefficients, which hold the slow and large motions that set them."""
        if len(series) < 2 * BATCHES:
            return None
        batches = ModalMoments(model, np.array_split(series, BATCHES))
        return statistics.sampling_errors(BATCHES, batches)

    table: dict[str, dict[str, Any]] = {
        name: {
            "snapshots": sample.count,
            "solver_snapshots": sample.count,
            "mean_trace": summaries[name].mean_trace,
            "difference": summaries[name].difference if name != baseline else None,
            "sampling_error": sampling_errors(sample.coefficients),
        }
        for name, sample in samples.items()
    }

    # Leapt snapshots add no evidence: however many there are, they keep the recording's error.
    recorded, hybrid = model.array("coefficients"), table[HYBRID]
    if leapt := int(run.leapt.sum()) / max(samples[HYBRID].count, 1):
        own, inherited = hybrid["sampling_error"], sampling_errors(recorded)
        hybrid["solver_snapshots"] = run.dns_snapshots + (0 if stage.learnt else len(recorded))
        hybrid["sampling_error"] = (
            {key: float(np.hypot(own[key], leapt * inherited[key])) for key in own}
            if own and inherited
            else None
        )

    histories = {
        name: sample.coefficients
        for name, sample in samples.items()
        if name != DNS_STRETCHES and len(sample.coefficients) >= 2 * BATCHES
    }
    solver = samples[REFERENCE].coefficients if REFERENCE in samples else None
    with np.errstate(all="ignore"):
        scores = {
            name: likeness(series, recorded, solver)
            for name, series in histories.items()
            if name != baseline
        }
    return Comparison(summaries, baseline, table, histories, scores)
