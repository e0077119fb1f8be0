"""`evaluate`: models against their baselines, on snapshots that they have not seen."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from podleap._core import Error
from podleap.evaluation.contenders import line_up
from podleap.evaluation.field_errors import field_errors
from podleap.evaluation.long_rollouts import LongRollouts
from podleap.evaluation.measures import Measures
from podleap.evaluation.page import write_evaluation
from podleap.evaluation.probe import Probe
from podleap.evaluation.verdict import verdict
from podleap.layout import FieldLayout
from podleap.metrics.flow import velocity_fields
from podleap.metrics.jet import JetAxes
from podleap.model import Model, load_together
from podleap.outputs import PathLike, check_free
from podleap.pages.plane import Plane
from podleap.parallel import Team
from podleap.snapshots import Snapshots, open_as_fitted
from podleap.snapshots.options import Words, words
from podleap.sweep import DEFAULT_MEMORY, Sweep

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm

RESULTS = ("report.html", "metrics.json", "figures")
RESERVED = ("truth", "persistence", "mean", "linear baseline", "POD floor")


def _named(
    models: PathLike | Sequence[PathLike] | Mapping[str, PathLike], team: Team
) -> dict[str, Model]:
    if isinstance(models, str | os.PathLike):
        models = [models]
    given = models.values() if isinstance(models, Mapping) else models
    opened = [model if isinstance(model, Model) else load_together(model, team) for model in given]
    for model in opened:
        model.verify(team)
    names = list(models) if isinstance(models, Mapping) else [model.name for model in opened]
    if not opened:
        raise Error("there is no model to evaluate.")
    unique = {}
    for number, (name, model) in enumerate(zip(names, opened, strict=True), 1):
        label = f"{name} ({model.path.name})" if names.count(name) > 1 else name
        if label in unique or label.startswith(RESERVED):
            label = f"{number}: {label}"
        unique[label] = model
    return unique


def _velocity(names: Words | None, model: Model, data: Snapshots) -> list[FieldLayout]:
    wanted = words(names) or [field.name for field in velocity_fields(model.layout)]
    if unknown := [name for name in wanted if name not in model.layout]:
        raise Error(
            f"--velocity names {', '.join(unknown)}, but the model has {', '.join(model.layout)}."
        )
    return [data.layout[name] for name in wanted]


def _plane(text: str) -> Plane:
    axis, _, position = text.partition("=")
    try:
        return Plane(range(3)[int(axis)], float(position))
    except (ValueError, IndexError):
        raise Error(
            f'the slice is "{text}", but must be an axis from 0 to 2 and a coordinate, as in 2=0.5.'
        ) from None


def evaluate(
    models: PathLike | Sequence[PathLike] | Mapping[str, PathLike],
    data: Any,
    output: PathLike | None = None,
    *,
    steps: int = 80,
    velocity: Words | None = None,
    streamwise: int | None = None,
    cross_stream: int | None = None,
    homogeneous: Sequence[int] = (),
    probes: Sequence[str] = (),
    slices: Sequence[str] = (),
    seed: int = 0,
    overwrite: bool = False,
    comm: Intracomm | None = None,
    memory: int | str = DEFAULT_MEMORY,
) -> dict[str, Any]:
    """Compare models with the baselines on what they have not seen of `data`. Returns the metrics.

    Parameters
    ----------
    output
        A folder for report.html, metrics.json and the figures.
    velocity
        The fields that form the velocity, in the order of the axes. By default the group
        "velocity", or else all but the polymer.
    streamwise, cross_stream, homogeneous
        Axes of a field, counted from 0. They add the jet's statistics.
    probes
        Such as "v:3,0". By default, where the velocity varies most.
    slices
        For fields of three axes: an axis and a coordinate, such as "2=0.5".
    comm, memory
        The ranks that share the points, and the budget of each for blocks of them.
    """
    sweep = Sweep.given(comm, memory)
    folder = None if output is None else Path(output)
    with sweep.team.together():
        for name in RESULTS if folder else ():
            check_free(Path(output or "", name), overwrite)
    if steps < 1:
        raise Error("--steps must be positive.")
    axes = JetAxes.given(streamwise, cross_stream, homogeneous)
    named = _named(models, sweep.team)
    sweep = sweep.holding(max(model.modes for model in named.values()))
    with sweep.team.together():
        snapshots = open_as_fitted(data, next(iter(named.values())).reading)
    points = [Probe.parse(text, snapshots) for text in probes]
    planes = [_plane(text) for text in slices] or [Plane()]
    contenders = line_up(named, snapshots, sweep)
    first = contenders[0].model
    components = _velocity(velocity, first, snapshots)
    measures = Measures(contenders, snapshots, steps, components, seed, sweep)
    points = points or [Probe.liveliest(first, components, sweep)]
    long = LongRollouts(measures)
    jet = long.jet(axes) if axes else None

    of_fields = field_errors(measures)
    results = {
        one.name: {
            "role": one.role,
            "modes": one.model.modes,
            "baseline": next(
                other.name
                for other in contenders
                if other.role == "linear" and other.series is one.series
            ),
        }
        | measures.coefficient_errors(one)
        | of_fields[one.name]
        for one in contenders
    }
    metrics = {
        "verdict": verdict(results),
        "test_snapshots": len(measures.series.rows),
        "steps": measures.steps,
        "results": results,
        "pod": {
            name: {"singular_values": model.singular_values, "energy": model.energy}
            for name, model in named.items()
        },
        "jet": jet,
        "spectra": [long.spectra(point) for point in points],
    }
    if folder:
        write_evaluation(folder, metrics, measures, planes)
    return metrics
