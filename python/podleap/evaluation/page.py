"""The page of an evaluation."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import matplotlib

from podleap.evaluation import figures
from podleap.evaluation.long_rollouts import LONG_STEPS
from podleap.evaluation.measures import Measures
from podleap.evaluation.verdict import score_table
from podleap.outputs import write_json
from podleap.pages.drawing import STYLE, line_styles
from podleap.pages.page import Section, write_page
from podleap.pages.plane import Plane
from podleap.pages.pod import pod_figure


def _sections(metrics: dict[str, Any], measures: Measures, planes: list[Plane]) -> list[Section]:
    results, steps = metrics["results"], measures.steps
    styles = line_styles(["truth", *results])
    widest = max((one.model for one in measures.contenders), key=lambda model: model.modes)
    shares = ", ".join(
        f"{modes} modes hold {widest.energy[modes - 1]:.1%}"
        for modes in sorted({one.model.modes for one in measures.contenders})
    )
    floors = " and ".join(
        f"{one['field_error'].mean():.1%}" for one in results.values() if one["role"] == "floor"
    )
    spectrum = pod_figure(
        widest.layout, widest.singular_values, widest.energy, widest.leading, measures.sweep
    )
    sections = [
        Section(
            "Scores",
            f"On {metrics['test_snapshots']} snapshots that no model was fitted on. "
            "The error is that of the coefficients over their RMS, so the mean scores 1 and an "
            "unrelated state 1.41. The horizon of skill is how long it stays below 0.9. "
            "The field error is that of the velocity, and includes what the modes miss. "
            f"Variance is taken over steps {max(steps // 2, 1)} to {steps}. "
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
            f"Of the training energy, {shares}. On the test span, truncation alone leaves a "
            f"velocity error of {floors} of the fluctuation.",
            figures={"singular-values": spectrum}
            | figures.slices(measures, ("floor",), planes, "truncation"),
        ),
        Section(
            "Coefficients",
            "From the first start, without a seed.",
            figures={"coefficients": figures.coefficients(measures, styles)},
        ),
        Section(
            f"Fields after {steps} steps",
            "From the same start.",
            figures=figures.slices(measures, ("floor", "linear", "model"), planes, "fields"),
        ),
    ]
    trained = {
        one.name: one.model
        for one in measures.contenders
        if one.role == "model"
        and "one_call_errors" in (one.model.manifest["forecaster"].get("training") or {})
    }
    if trained:
        drawn = {"training": figures.training(trained, styles)}
        sections.append(Section("Training", "The best epoch is kept.", figures=drawn))
    if metrics["jet"]:
        text = f"From the time mean of the test span, and of guided rollouts of {LONG_STEPS} steps."
        sections.append(
            Section(
                "Centreline velocity and thickness",
                text,
                figures={"jet": figures.jet(metrics["jet"], styles)},
            )
        )
    drawn = {
        f"spectrum-{number}": figures.spectra(one, styles, bool(metrics["jet"]))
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


def write_evaluation(
    folder: Path, metrics: dict[str, Any], measures: Measures, planes: list[Plane]
) -> None:
    """Collective."""
    team = measures.sweep.team
    team.on_root(lambda: write_json(folder / "metrics.json", metrics))
    with matplotlib.rc_context(STYLE):
        title = f"Evaluation on {measures.data.runs[0].origin}"
        sections = _sections(metrics, measures, planes)
        write_page(folder, title, metrics["verdict"], sections, team)
