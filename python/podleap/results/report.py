"""The page of a hybrid run."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import h5py
import matplotlib
import numpy as np
from matplotlib.figure import Figure

from podleap.layout import Layout
from podleap.metrics.flow import velocity_fields
from podleap.metrics.jet import JetAxes
from podleap.metrics.moments import Moments
from podleap.outputs import PathLike, check_free, replacing
from podleap.pages.drawing import (
    STYLE,
    Plane,
    add_legend,
    draw_fields,
    draw_history,
    draw_jet,
    line_styles,
    panels,
)
from podleap.pages.page import Section, Table, number, write_page
from podleap.results.comparison import EQUAL_COST, HYBRID, TRAINING, Comparison, Reference, compare
from podleap.results.likeness import draw_portraits, likeness_figure, likeness_table
from podleap.results.log import Log
from podleap.results.run import HybridRun, describe_run
from podleap.results.stored import REPORT_FILES, load_run
from podleap.snapshots import open_snapshots

LABELS = {
    "centreline": "centreline",
    "thickness": "thickness",
    "mean_field": "mean field",
    "rms_field": "RMS field",
    "mean_trace": "mean tr C",
}


def statistics_table(summary: Mapping[str, Any]) -> Table:
    """Differences from the baseline, each with its sampling error."""
    rows = summary["statistics"]
    keys = list(next(iter(rows.values()))["difference"])

    def cell(row: Mapping[str, Any], key: str) -> str:
        difference = number(row["difference"][key], ".1%") if row["difference"] else "0"
        return (
            f"{difference} ±{number(row['sampling_error'][key], '.1%')}"
            if row["sampling_error"]
            else difference
        )

    return [["", "snapshots", "by the solver", *(LABELS[key] for key in keys)]] + [
        [
            name,
            str(row["snapshots"]),
            str(row["solver_snapshots"]),
            *(cell(row, key) for key in keys),
        ]
        for name, row in rows.items()
    ]


def _overview(comparison: Comparison, log: Log) -> Figure:
    statistics, moments = comparison.statistics, comparison.moments
    shown = list(
        dict.fromkeys(
            [comparison.baseline, HYBRID, EQUAL_COST if EQUAL_COST in moments else TRAINING]
        )
    )
    layout, field = statistics.layout, velocity_fields(statistics.layout)[0]
    figure, grid = panels(5 if statistics.jet else 4, len(shown), height=2.1)
    draw_fields(
        grid[0],
        field,
        {name: layout.split(moments[name].mean)[field.name] for name in shown},
        Plane(),
        f"mean {field.name}",
    )
    draw_fields(
        grid[1],
        field,
        {name: layout.split(np.sqrt(moments[name].variance))[field.name] for name in shown},
        Plane(),
        f"RMS {field.name}",
    )
    places = grid[0, 0].get_gridspec()
    draw_portraits(grid[2], {name: comparison.series.get(name, np.zeros((0, 2))) for name in shown})
    for axes in grid[3:].ravel():
        axes.remove()

    first_mode = log.coefficients[:, 0] if len(log.times) else log.times
    draw_history(figure.add_subplot(places[3, :]), log.times, first_mode, log.rom)
    if statistics.jet:
        pair = places[4, :].subgridspec(1, 2).subplots()
        draw_jet(
            pair,
            {name: vars(statistics.profile(one)) for name, one in moments.items()},
            line_styles(list(moments)),
        )
        add_legend(figure, pair[0])
    return figure


def _likeness_sections(comparison: Comparison, interval: float) -> list[Section]:
    if not comparison.likeness:
        return []
    text = (
        f"The coefficients beside those of the {comparison.baseline}. Distribution is the "
        "Wasserstein distance of the leading ones, in standard deviations. The solver itself "
        "scores 1 in the other columns: the largest norm, the share of states beyond its 99th "
        "percentile, the second difference in time, and the distance to its nearest state. Novelty "
        "is the distance to the nearest recorded state: 0 for a copy of the recording, and 1 for a "
        "new run."
    )
    figures = {"likeness": likeness_figure(comparison.series, interval)}
    return [
        Section("Does it look like the flow?", text, likeness_table(comparison.likeness), figures)
    ]


def _write_statistics(path: Path, layout: Layout, moments: Mapping[str, Moments], log: Log) -> None:
    with replacing(path) as partial, h5py.File(partial, "w") as file:
        file["t"], file["coefficients"], file["rom"] = log.times, log.coefficients, log.rom
        for sample, one in moments.items():
            for kind, values in (("mean", one.mean), ("rms", np.sqrt(one.variance))):
                for name, field in layout.split(values).items():
                    file[f"{sample}/{kind}/{name}"] = field


def write_run_report(
    folder: Path, run: HybridRun, control: HybridRun | None, reference: Any, jet: JetAxes | None
) -> dict[str, Any]:
    model = run.stages[-1].model
    known = None if reference is None else Reference.of(open_snapshots(reference), model)
    comparison = compare(run, control, known, jet)
    summary: dict[str, Any] = run.summary | {
        "baseline": comparison.baseline,
        "statistics": comparison.table,
        "likeness": comparison.likeness,
        "equal_cost_seconds": control.summary.get("wall_seconds") if control else None,
    }
    log = run.stages[-1].log
    _write_statistics(
        folder / "statistics.h5", comparison.statistics.layout, comparison.moments, log
    )
    reasons = [
        ["reason", "events"],
        *([why, str(count)] for why, count in summary["reasons"].items()),
    ]
    with matplotlib.rc_context(STYLE):
        sections = [
            Section(
                "Statistics",
                f"Relative differences from the {comparison.baseline}, with the sampling error of "
                "each row. Differences of that size are chance. Leapt snapshots add no evidence, "
                "so the hybrid run's error includes that of its recording. No control costs more "
                "than the hybrid run and its training.",
                statistics_table(summary),
                {"overview": _overview(comparison, log)},
            ),
            *_likeness_sections(comparison, model.interval or 1.0),
            Section("Decisions", "Each one is in the log, with its time.", reasons),
        ]
        write_page(folder, "Hybrid run", describe_run(summary), sections)
    return summary


def report_run(
    run: HybridRun | PathLike,
    output: PathLike,
    *,
    control: HybridRun | None = None,
    reference: Any = None,
    streamwise: int | None = None,
    cross_stream: int | None = None,
    homogeneous: Sequence[int] = (),
    jet_end: float = np.inf,
    overwrite: bool = False,
) -> dict[str, Any]:
    """Write a hybrid run's report.html and statistics.h5, on one process. Returns the figures.

    Parameters
    ----------
    control
        A run with the setting `leap_snapshots` at 0, of `run.summary["equal_cost_snapshots"]`.
    reference
        Snapshots of a long DNS. Without them, differences are from the training snapshots.
    streamwise, cross_stream, homogeneous
        Axes of a field, counted from 0. They add a jet's profiles, up to the station `jet_end`.
    """
    for name in REPORT_FILES:
        check_free(Path(output, name), overwrite)
    opened = run if isinstance(run, HybridRun) else load_run(run)
    jet = JetAxes.given(streamwise, cross_stream, homogeneous, jet_end)
    return write_run_report(Path(output), opened, control, reference, jet)
