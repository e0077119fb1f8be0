"""The page of a hybrid run."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from podleap.arrays import Matrix
from podleap.layout import FieldLayout
from podleap.metrics.flow import FlowStatistics, velocity_fields
from podleap.metrics.jet import JetAxes
from podleap.metrics.moments import MomentSource
from podleap.outputs import PathLike, check_free
from podleap.pages.drawing import (
    STYLE,
    add_legend,
    draw_fields,
    draw_history,
    draw_jet,
    line_styles,
    panels,
)
from podleap.pages.page import Section, Table, number, write_page
from podleap.pages.plane import Plane
from podleap.results.comparison import Comparison, compare
from podleap.results.likeness import draw_portraits, likeness_figure, likeness_table
from podleap.results.log import Log
from podleap.results.run import HybridRun, describe_run
from podleap.results.samples import EQUAL_COST, HYBRID, TRAINING, samples_of, stored_statistics
from podleap.results.stored import REPORT_FILES, load_run
from podleap.snapshots import open_snapshots
from podleap.sweep import DEFAULT_MEMORY, Sweep

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm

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


def _overview(
    comparison: Comparison, statistics: FlowStatistics, moments: MomentSource, log: Log
) -> Figure:
    names, field = list(comparison.summaries), velocity_fields(statistics.layout)[0]
    shown = list(
        dict.fromkeys(
            [comparison.baseline, HYBRID, EQUAL_COST if EQUAL_COST in names else TRAINING]
        )
    )

    def values(kind: str, field: FieldLayout, points: slice) -> Matrix:
        found = dict(zip(names, moments(field, points), strict=True))
        return np.array(
            [found[one].mean if kind == "mean" else np.sqrt(found[one].variance) for one in shown]
        )

    figure, grid = panels(5 if statistics.jet else 4, len(shown), height=2.1)
    for row, kind in zip(grid, ("mean", "RMS"), strict=False):
        pictures = Plane().pictures(field, shown, partial(values, kind), statistics.sweep)
        draw_fields(row, f"{kind} {field.name}", pictures)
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
            {name: vars(one.profile) for name, one in comparison.summaries.items()},
            line_styles(names),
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


def write_run_report(
    folder: Path,
    run: HybridRun,
    control: HybridRun | None,
    reference: Any,
    jet: JetAxes | None,
    sweep: Sweep,
) -> dict[str, Any]:
    """Collective."""
    model, log, team = run.stages[-1].model, run.stages[-1].log, sweep.team
    sweep = sweep.holding(model.modes)
    if jet:
        jet.field_among(velocity_fields(model.layout))  # Refuse wrong axes before writing.
    with team.together():
        known = None if reference is None else open_snapshots(reference)
    samples = samples_of(run, control, known, sweep)
    statistics = FlowStatistics(model.layout, partial(model.stretch, "weights"), jet, sweep)
    with (
        stored_statistics(folder / "statistics.h5", model.layout, samples, log, sweep) as moments,
        matplotlib.rc_context(STYLE),
    ):
        comparison = compare(run, samples, moments, statistics)
        overview = _overview(comparison, statistics, moments, log)
    summary: dict[str, Any] = run.summary | {
        "baseline": comparison.baseline,
        "statistics": comparison.table,
        "likeness": comparison.likeness,
        "equal_cost_seconds": control.summary.get("wall_seconds") if control else None,
    }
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
                {"overview": overview},
            ),
            *_likeness_sections(comparison, model.interval or 1.0),
            Section("Decisions", "Each one is in the log, with its time.", reasons),
        ]
        write_page(folder, "Hybrid run", describe_run(summary), sections, team)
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
    comm: Intracomm | None = None,
    memory: int | str = DEFAULT_MEMORY,
) -> dict[str, Any]:
    """Write a hybrid run's report.html and statistics.h5. Returns the figures.

    Parameters
    ----------
    control
        A run with the setting `leap_snapshots` at 0, of `run.summary["equal_cost_snapshots"]`.
    reference
        Snapshots of a long DNS. Without them, differences are from the training snapshots.
    streamwise, cross_stream, homogeneous
        Axes of a field, counted from 0. They add a jet's profiles, up to the station `jet_end`.
    comm, memory
        The ranks that share the points, and the budget of each for blocks of them.
    """
    sweep = Sweep.given(comm, memory)
    with sweep.team.together():
        for name in REPORT_FILES:
            check_free(Path(output, name), overwrite)
    opened = run if isinstance(run, HybridRun) else load_run(run, comm=comm)
    jet = JetAxes.given(streamwise, cross_stream, homogeneous, jet_end)
    return write_run_report(Path(output), opened, control, reference, jet, sweep)
