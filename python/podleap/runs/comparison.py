"""A hybrid run's statistics beside its controls."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from podleap._core import Error
from podleap.arrays import Matrix, blocks
from podleap.layout import Layout, describe
from podleap.metrics.flow import FlowStatistics
from podleap.metrics.jet import JetAxes
from podleap.metrics.moments import ModalMoments, Moments
from podleap.runs.results import HybridRun
from podleap.snapshots import Snapshots

BATCHES = 8
HYBRID, DNS_STRETCHES = "hybrid run", "its DNS stretches alone"
EQUAL_COST, TRAINING, REFERENCE = "plain DNS of equal cost", "training snapshots alone", "reference"


def moments_of(data: Snapshots) -> Moments:
    parts = (Moments.of(data.read(rows)) for rows in blocks(len(data), data.layout.size))
    return sum(parts, Moments.empty(data.layout.size))


@dataclass(frozen=True)
class Comparison:
    statistics: FlowStatistics
    moments: dict[str, Moments]
    baseline: str
    table: dict[str, dict[str, Any]]


def compare(
    run: HybridRun,
    control: HybridRun | None,
    reference: tuple[Moments, Layout] | None,
    jet: JetAxes | None,
) -> Comparison:
    """Differences are from the reference, or else from the training snapshots."""
    stage = run.stages[-1]
    model, log, modal = stage.model, stage.log, ModalMoments(stage.model)
    statistics = FlowStatistics(model.layout, model.array("weights")[0], jet)

    def in_order(moments: Moments, layout: Layout) -> Moments:
        return Moments(
            moments.count,
            *(model.layout.reorder(values, layout) for values in (moments.mean, moments.variance)),
        )

    trained_on = np.concatenate(
        [model.array("coefficients")[first:middle] for first, middle, _ in model.spans]
    )
    samples: dict[str, tuple[Moments, Matrix]] = {
        HYBRID: (in_order(run.moments, run.layout), log.coefficients),
        DNS_STRETCHES: (in_order(run.dns, run.layout), log.coefficients[~log.rom]),
    }
    if control:
        samples[EQUAL_COST] = (
            in_order(control.dns, control.layout),
            control.stages[0].log.coefficients,
        )
    samples[TRAINING] = Moments(len(trained_on), modal.mean, model.array("variance")[0]), trained_on
    if reference:
        if reference[1].shapes != model.layout.shapes:
            raise Error(
                f"the reference has {describe(reference[1].shapes)}, but the run has "
                f"{describe(model.layout.shapes)}."
            )
        samples[REFERENCE] = in_order(*reference), np.zeros(0)

    baseline = REFERENCE if reference else TRAINING
    table = {
        name: {
            "snapshots": moments.count,
            "mean_trace": statistics.mean_trace(moments),
            "difference": statistics.differences(moments, samples[baseline][0])
            if name != baseline
            else None,
            # From the coefficients, which hold the slow and large motions that set it.
            "sampling_error": statistics.sampling_errors(
                [modal(batch) for batch in np.array_split(series, BATCHES)]
            )
            if len(series) >= 2 * BATCHES
            else None,
        }
        for name, (moments, series) in samples.items()
    }
    return Comparison(
        statistics, {name: moments for name, (moments, _) in samples.items()}, baseline, table
    )
