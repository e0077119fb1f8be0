"""The sets of snapshots that a report compares, and the file of their mean and RMS fields."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np

from podleap._core import Error, describe_shapes
from podleap.arrays import Matrix
from podleap.layout import FieldLayout, Layout
from podleap.metrics.moments import Moments, MomentSource
from podleap.metrics.projection import project_rows
from podleap.model import Model
from podleap.results.log import Log
from podleap.results.run import HybridRun
from podleap.shared_file import Reserved, SharedFile, shared_hdf5
from podleap.snapshots import Snapshots
from podleap.sweep import Sweep

HYBRID, DNS_STRETCHES = "hybrid run", "its DNS stretches alone"
EQUAL_COST, TRAINING, REFERENCE = "plain DNS of equal cost", "training snapshots alone", "reference"
KINDS = ("mean", "rms")


@dataclass(frozen=True)
class Sample:
    count: int
    moments: Callable[[FieldLayout, slice], Moments]
    coefficients: Matrix


def _training(model: Model) -> Sample:
    recorded = model.array("coefficients")
    series = np.concatenate([recorded[first:middle] for first, middle, _ in model.spans])

    def moments(field: FieldLayout, points: slice) -> Moments:
        rows = (model.stretch(name, field, points)[0] for name in ("mean", "variance"))
        return Moments(len(series), *rows)

    return Sample(len(series), moments, series)


def _reference(data: Snapshots, model: Model, sweep: Sweep) -> Sample:
    if data.layout.shapes != model.layout.shapes:
        raise Error(
            f"the reference has {describe_shapes(data.layout.shapes)}, but the run has "
            f"{describe_shapes(model.layout.shapes)}."
        )

    def moments(field: FieldLayout, points: slice) -> Moments:
        parts = (data.stretch(rows, field, points) for rows in sweep.row_blocks(len(data), points))
        return sum(map(Moments.of, parts), Moments.empty(points.stop - points.start))

    return Sample(len(data), moments, project_rows(model, data, np.arange(len(data)), sweep))


def samples_of(
    run: HybridRun, control: HybridRun | None, reference: Snapshots | None, sweep: Sweep
) -> dict[str, Sample]:
    """Collective. Coefficients are in the modes of the run's last model."""
    run.verify(sweep.team)
    model, log = run.stages[-1].model, run.stages[-1].log
    samples = {
        HYBRID: Sample(
            run.dns_snapshots + int(run.leapt.sum()),
            lambda *stretch: run.solver_moments(*stretch) + run.rom_moments(*stretch),
            log.coefficients,
        ),
        DNS_STRETCHES: Sample(run.dns_snapshots, run.solver_moments, log.coefficients[~log.rom]),
    }
    if control:
        samples[EQUAL_COST] = Sample(
            control.dns_snapshots, control.solver_moments, control.stages[0].log.coefficients
        )
    samples[TRAINING] = _training(model)
    if reference is not None:
        samples[REFERENCE] = _reference(reference, model, sweep)
    return samples


@contextmanager
def stored_statistics(
    path: Path, layout: Layout, samples: Mapping[str, Sample], log: Log, sweep: Sweep
) -> Iterator[MomentSource]:
    """Collective. Writes the file, and reads the moments from there, which is far cheaper than
    computing them again."""
    datasets = {
        f"{sample}/{kind}/{name}": Reserved(field.shape)
        for sample in samples
        for kind in KINDS
        for name, field in layout.items()
    }

    def add_history(file: h5py.File) -> None:
        file["t"], file["coefficients"], file["rom"] = log.times, log.coefficients, log.rom

    with shared_hdf5(path, sweep.team, datasets, add_history) as shared:
        for field, points in sweep.over(layout.values()):
            for name, sample in samples.items():
                found = sample.moments(field, points)
                shared.put(f"{name}/mean/{field.name}", points, found.mean)
                shared.put(f"{name}/rms/{field.name}", points, np.sqrt(found.variance))

    def moments(field: FieldLayout, points: slice) -> Iterator[Moments]:
        for name, sample in samples.items():
            mean, rms = (stored.get(f"{name}/{kind}/{field.name}", points) for kind in KINDS)
            yield Moments(sample.count, mean, rms**2)

    with path.open("rb") as file:
        stored = SharedFile(file, datasets, shared.offsets)
        yield lambda field, points: list(moments(field, points))
