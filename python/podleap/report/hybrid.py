"""The page of a hybrid run."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import h5py
import matplotlib
import numpy as np
from matplotlib.figure import Figure

from podleap.arrays import Matrix
from podleap.layout import Layout
from podleap.metrics.flow import FlowStatistics, velocity_fields
from podleap.metrics.moments import Moments
from podleap.outputs import replacing, write_json
from podleap.report.drawing import STYLE, Plane, add_legend, draw_fields, line_styles, panels
from podleap.report.figures import draw_jet
from podleap.report.page import Section, Table, number, write_page

LABELS = {
    "centreline": "centreline",
    "thickness": "thickness",
    "mean_field": "mean field",
    "rms_field": "RMS field",
    "mean_trace": "mean tr C",
}


def describe_run(summary: Mapping[str, Any]) -> list[str]:
    counts, events, even = summary["snapshots"], summary["events"], summary["break_even_snapshots"]
    if events["commit"]:
        leaps = (
            f"{events['commit']} leaps covered {counts['rom']} of them; "
            f"{events['rollback']} were rolled back and {events['decline']} declined."
        )
    else:
        usual = max(summary["reasons"], key=summary["reasons"].get, default="the run is too short")
        leaps = f"No leap stands. The usual reason: {usual}."
    return [
        f"{counts['all']} snapshots took {summary['wall_seconds']:.1f} s, where the solver alone "
        "would take "
        f"{summary['speed_up'] * summary['wall_seconds']:.1f} s: "
        f"a speed-up of {summary['speed_up']:.1f}. {leaps}",
        f"Recording the training snapshots costs {summary['recording_seconds']:.0f} s and fitting "
        f"{summary['fit_seconds']:.0f} s, "
        + (
            f"which a run of {even} snapshots wins back."
            if even and events["commit"]
            else "which this run does not win back."
        ),
        *(
            [f"The plain DNS of equal cost took {seconds:.1f} s."]
            if (seconds := summary["equal_cost_seconds"])
            else []
        ),
    ]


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

    return [["", "snapshots", *(LABELS[key] for key in keys)]] + [
        [name, str(row["snapshots"]), *(cell(row, key) for key in keys)]
        for name, row in rows.items()
    ]


def _overview(
    statistics: FlowStatistics,
    moments: Mapping[str, Moments],
    shown: list[str],
    timeline: tuple[Matrix, Matrix, Any],
) -> Figure:
    layout, field = statistics.layout, velocity_fields(statistics.layout)[0]
    figure, grid = panels(4 if statistics.jet else 3, len(shown), height=2.1)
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
    for axes in grid[2:].ravel():
        axes.remove()

    times, coefficients, rom = timeline
    first_mode = coefficients[:, 0] if len(times) else times
    axes = figure.add_subplot(places[2, :])
    axes.plot(times, first_mode, color="tab:blue", linewidth=0.7, label="ROM")
    axes.plot(times, np.where(rom, np.nan, first_mode), color="tab:red", linewidth=1.6, label="DNS")
    axes.set(xlabel="time", ylabel="first coefficient")
    axes.legend(loc="lower right", bbox_to_anchor=(1, 0.95), ncols=2)
    if statistics.jet:
        pair = places[3, :].subgridspec(1, 2).subplots()
        draw_jet(
            pair,
            {name: vars(statistics.profile(one)) for name, one in moments.items()},
            line_styles(list(moments)),
        )
        add_legend(figure, pair[0])
    return figure


def _write_statistics(
    path: Path, layout: Layout, moments: Mapping[str, Moments], timeline: tuple[Matrix, Matrix, Any]
) -> None:
    with replacing(path) as partial, h5py.File(partial, "w") as file:
        file["t"], file["coefficients"], file["rom"] = timeline
        for sample, one in moments.items():
            for kind, values in (("mean", one.mean), ("rms", np.sqrt(one.variance))):
                for name, field in layout.split(values).items():
                    file[f"{sample}/{kind}/{name}"] = field


def write_hybrid_report(
    folder: Path,
    summary: Mapping[str, Any],
    statistics: FlowStatistics,
    moments: Mapping[str, Moments],
    timeline: tuple[Matrix, Matrix, Any],
) -> None:
    """`timeline` holds the times, the coefficients, and which snapshots are forecasts."""
    write_json(folder / "summary.json", summary)
    _write_statistics(folder / "statistics.h5", statistics.layout, moments, timeline)
    names = list(moments)
    shown = list(dict.fromkeys([summary["baseline"], names[0], names[2]]))
    reasons = [
        ["reason", "events"],
        *([reason, str(count)] for reason, count in summary["reasons"].items()),
    ]
    with matplotlib.rc_context(STYLE):
        sections = [
            Section(
                "Statistics",
                f"Relative differences from the {summary['baseline']}, with the sampling error of "
                "each row. Differences of "
                "that size are chance. Both controls cost no more than the hybrid run and its "
                "training.",
                statistics_table(summary),
                {"overview": _overview(statistics, moments, shown, timeline)},
            ),
            Section("Decisions", "Each one is in the log, with its time.", reasons),
        ]
        write_page(folder, "Hybrid run", describe_run(summary), sections)
