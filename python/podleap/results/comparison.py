"""A hybrid run's statistics beside its controls."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from podleap._core import Error, describe_shapes
from podleap.arrays import Matrix, blocks
from podleap.layout import Layout
from podleap.metrics.flow import FlowStatistics
from podleap.metrics.jet import JetAxes
from podleap.metrics.likeness import likeness
from podleap.metrics.moments import ModalMoments, Moments
from podleap.model import Model
from podleap.results.run import HybridRun
from podleap.snapshots import Snapshots

BATCHES = 8
HYBRID, DNS_STRETCHES = "hybrid run", "its DNS stretches alone"
EQUAL_COST, TRAINING, REFERENCE = "plain DNS of equal cost", "training snapshots alone", "reference"


@dataclass(frozen=True)
class Reference:
    """A long run of the solver, in a model's layout and modes."""

    moments: Moments
    coefficients: Matrix

    @classmethod
    def of(cls, data: Snapshots, model: Model) -> Reference:
        if data.layout.shapes != model.layout.shapes:
            raise Error(
                f"the reference has {describe_shapes(data.layout.shapes)}, but the run has "
                f"{describe_shapes(model.layout.shapes)}."
            )
        moments, parts = Moments.empty(data.layout.size), []
        for rows in blocks(len(data), data.layout.size):
            snapshots = data.read(rows)
            moments += Moments.of(snapshots)
            parts.append(model.project(data.layout.split(snapshots)))
        return cls(_in_order(moments, data.layout, model), np.concatenate(parts))


def _in_order(moments: Moments, layout: Layout, model: Model) -> Moments:
    return Moments(
        moments.count,
        *(model.layout.reorder(values, layout) for values in (moments.mean, moments.variance)),
    )


@dataclass(frozen=True)
class Comparison:
    statistics: FlowStatistics
    moments: dict[str, Moments]
    baseline: str
    table: dict[str, dict[str, Any]]
    series: dict[str, Matrix]
    """The coefficients of each sample that is one long history."""
    likeness: dict[str, dict[str, float | None]]


def compare(
    run: HybridRun,
    control: HybridRun | None,
    reference: Reference | None,
    jet: JetAxes | None,
) -> Comparison:
    """Differences are from the reference, or else from the training snapshots."""
    stage = run.stages[-1]
    model, log, modal = stage.model, stage.log, ModalMoments(stage.model)
    statistics = FlowStatistics(model.layout, model.array("weights")[0], jet)

    trained_on = np.concatenate(
        [model.array("coefficients")[first:middle] for first, middle, _ in model.spans]
    )
    samples: dict[str, tuple[Moments, Matrix]] = {
        HYBRID: (_in_order(run.moments, run.layout, model), log.coefficients),
        DNS_STRETCHES: (_in_order(run.dns, run.layout, model), log.coefficients[~log.rom]),
    }
    if control:
        samples[EQUAL_COST] = (
            _in_order(control.dns, control.layout, model),
            control.stages[0].log.coefficients,
        )
    samples[TRAINING] = Moments(len(trained_on), modal.mean, model.array("variance")[0]), trained_on
    if reference:
        samples[REFERENCE] = reference.moments, reference.coefficients

    def sampling_errors(series: Matrix) -> dict[str, float] | None:
        """From the coefficients, which hold the slow and large motions that set them."""
        if len(series) < 2 * BATCHES:
            return None
        return statistics.sampling_errors([modal(part) for part in np.array_split(series, BATCHES)])

    baseline = REFERENCE if reference else TRAINING
    table: dict[str, dict[str, Any]] = {
        name: {
            "snapshots": moments.count,
            "solver_snapshots": moments.count,
            "mean_trace": statistics.mean_trace(moments),
            "difference": statistics.differences(moments, samples[baseline][0])
            if name != baseline
            else None,
            "sampling_error": sampling_errors(series),
        }
        for name, (moments, series) in samples.items()
    }

    # Leapt snapshots add no evidence: however many there are, they keep the recording's error.
    recorded, hybrid = model.array("coefficients"), table[HYBRID]
    if leapt := run.rom.count / max(run.moments.count, 1):
        own, inherited = hybrid["sampling_error"], sampling_errors(recorded)
        hybrid["solver_snapshots"] = run.dns.count + (0 if stage.learnt else len(recorded))
        hybrid["sampling_error"] = (
            {key: float(np.hypot(own[key], leapt * inherited[key])) for key in own}
            if own and inherited
            else None
        )

    histories = {
        name: series
        for name, (_, series) in samples.items()
        if name != DNS_STRETCHES and len(series) >= 2 * BATCHES
    }
    solver = reference.coefficients if reference else None
    with np.errstate(all="ignore"):
        scores = {
            name: likeness(series, recorded, solver)
            for name, series in histories.items()
            if name != baseline
        }
    moments = {name: moments for name, (moments, _) in samples.items()}
    return Comparison(statistics, moments, baseline, table, histories, scores)
