"""`evaluate`: models against their baselines, on snapshots that they have not seen."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import matplotlib

from podleap._core import Error
from podleap.layout import FieldLayout
from podleap.metrics.flow import velocity_fields
from podleap.metrics.jet import JetAxes
from podleap.model import Model, load
from podleap.outputs import PathLike, check_free, write_json
from podleap.report import figures
from podleap.report.contenders import line_up
from podleap.report.drawing import STYLE, Plane, line_styles
from podleap.report.measures import LONG_STEPS, Measures, Probe
from podleap.report.page import Section, write_page
from podleap.report.verdict import score_table, verdict
from podleap.snapshots import Snapshots, open_snapshots
from podleap.snapshots.options import Words, words

RESERVED = ("truth", "persistence", "mean", "linear baseline", "POD floor")


def _named(models: PathLike | Sequence[PathLike] | Mapping[str, PathLike]) -> dict[str, Model]:
    given = (
        list(models.values())
        if isinstance(models, Mapping)
        else [models]
        if isinstance(models, str | os.PathLike)
        else models
    )
    opened = [model if isinstance(model, Model) else load(model) for model in given]
    names = list(models) if isinstance(models, Mapping) else [model.name for model in opened]
    if not opened:
        raise Error("there is no model to evaluate.")
    unique = {}
    for number, (name, model) in enumerate(zip(names, opened, strict=True), 1):
        label = f"{name} ({model.path.name})" if names.count(name) > 1 else name
        unique[f"{number}: {label}" if label in unique or label.startswith(RESERVED) else label] = (
            model
        )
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


def _sections(metrics: dict[str, Any], measures: Measures, planes: list[Plane]) -> list[Section]:
    results, steps = metrics["results"], measures.steps
    styles = line_styles(["truth", *results])
    widest = max((one.model for one in measures.contenders), key=lambda model: model.modes)
    shares = ", ".join(
        f"{modes} modes hold {widest.energy[modes - 1]:.1%}"
        for modes in sorted({one.model.modes for one in measures.contenders})
    )
    sections = [
        Section(
            "Scores",
            f"On {metrics['test_snapshots']} snapshots that no model was fitted on. "
            "The error is that of the coefficients over their RMS, so the "
            "mean scores 1 and an unrelated state 1.41. The horizon of skill is how long it stays "
            "below 0.9. Variance is "
            f"taken over steps {max(steps // 2, 1)} to {steps}. "
            "Doing nothing means the better of persistence and the mean.",
            score_table(results),
        ),
        Section(
            "Error against horizon",
            f"Over {len(measures.starts)} starts. The POD floor is what truncation alone costs. "
            "eps(n) grows even at a constant error, so read it beside the mean's.",
            figures={"errors": figures.errors(results, styles)},
        ),
        Section(
            "The POD",
            f"Of the training energy, {shares}.",
            figures={"singular-values": figures.singular_values(widest)}
            | figures.slices(measures, ("floor",), planes, "truncation"),
        ),
        Section(
            "Coefficients",
            "From the first start, without noise.",
            figures={"coefficients": figures.coefficients(measures, styles)},
        ),
        Section(
            f"Fields after {steps} steps",
            "From the same start.",
            figures=figures.slices(measures, ("floor", "linear", "model"), planes, "fields"),
        ),
    ]
    if metrics["jet"]:
        text = f"From the time mean of the test span, and of noisy rollouts of {LONG_STEPS} steps."
        sections.append(
            Section(
                "Centreline velocity and thickness",
                text,
                figures={"jet": figures.jet(metrics["jet"], styles)},
            )
        )
    drawn = {
        f"spectrum-{number}": figures.spectra(one, styles)
        for number, one in enumerate(metrics["spectra"], 1)
    }
    return [
        *sections,
        Section(
            "Spectra",
            f"By Welch's method, on the test span and on rollouts of {LONG_STEPS} steps.",
            figures=drawn,
        ),
    ]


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
    """
    folder = None if output is None else Path(output)
    for name in ("report.html", "metrics.json", "figures") if folder else ():
        check_free(Path(output or "") / name, overwrite)
    if steps < 1 or (streamwise is None) != (cross_stream is None):
        raise Error("--steps must be positive, and --streamwise and --cross-stream go together.")
    snapshots, named = open_snapshots(data), _named(models)
    points, planes = (
        [Probe.parse(text, snapshots) for text in probes],
        [_plane(text) for text in slices] or [Plane()],
    )
    contenders = line_up(named, snapshots)
    first = contenders[0].model
    measures = Measures(contenders, snapshots, steps, _velocity(velocity, first, snapshots), seed)
    if not points:
        variance = first.layout.split(first.array("variance")[0])
        liveliest = max(measures.velocity, key=lambda field: variance[field.name].max())
        points = [Probe(liveliest, int(variance[liveliest.name].argmax()))]
    jet = (
        None
        if streamwise is None or cross_stream is None
        else measures.jet(JetAxes(streamwise, cross_stream, tuple(homogeneous)))
    )

    field_errors = measures.field_errors()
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
        | field_errors[one.name]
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
        "spectra": [measures.spectra(point) for point in points],
    }
    if folder:
        write_json(folder / "metrics.json", metrics)
        with matplotlib.rc_context(STYLE):
            write_page(
                folder,
                f"Evaluation on {snapshots.runs[0].origin}",
                verdict(results),
                _sections(metrics, measures, planes),
            )
    return metrics
