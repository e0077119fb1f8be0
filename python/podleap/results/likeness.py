"""The states of a hybrid run beside the solver's."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from podleap.arrays import Matrix
from podleap.metrics.spectra import spectrum
from podleap.pages.drawing import add_legend, line_styles, log_axes, panels
from podleap.pages.page import Table, number

SEGMENT = 256


def likeness_table(scores: Mapping[str, Mapping[str, float | None]]) -> Table:
    keys = list(next(iter(scores.values())))
    return [["", *(key.replace("_", " ") for key in keys)]] + [
        [name, *(number(row[key], ".2f") for key in keys)] for name, row in scores.items()
    ]


def draw_portraits(row: Any, series: Mapping[str, Matrix]) -> None:
    """The second coefficient against the first, on the same scales."""
    for axes, (name, values) in zip(row, series.items(), strict=True):
        axes.sharex(row[0])
        axes.sharey(row[0])
        pair = values[:, :2] if values.shape[1] > 1 else np.hstack([values[:-1], values[1:]])
        axes.plot(*pair.T, ".", markersize=1.5, alpha=0.5, color="black", rasterized=True)
        axes.set_title(f"phase portrait: {name}", fontsize=9)
        axes.set_xlabel("first coefficient")
    row[0].set_ylabel("second coefficient" if values.shape[1] > 1 else "one interval later")


def likeness_figure(series: Mapping[str, Matrix], interval: float) -> Figure:
    """Distributions of the leading coefficients, the tail of their norm, and their spectra."""
    figure, (top, (tail, first, total)) = panels(2, 3)
    styles, everything = line_styles(list(series)), np.concatenate(list(series.values()))
    for name, values in series.items():
        for mode, axes in enumerate(top[: values.shape[1]]):
            density, edges = np.histogram(
                values[:, mode], np.histogram_bin_edges(everything[:, mode], 40), density=True
            )
            axes.plot((edges[1:] + edges[:-1]) / 2, density, **styles[name])
            axes.set(xlabel=f"coefficient {mode + 1}", ylabel="probability density")
        norms = np.sort(np.linalg.norm(values, axis=1))[::-1]
        tail.plot(norms, np.arange(1, len(norms) + 1) / len(norms), label=name, **styles[name])
        frequency, power = spectrum(values[None, :, 0], interval, SEGMENT)
        first.plot(frequency, power + 1e-300, **styles[name])
        power = spectrum(values.T, interval, SEGMENT)[1] * values.shape[1]
        total.plot(frequency, power + 1e-300, **styles[name])
    for axes in top[everything.shape[1] :]:
        axes.set_axis_off()
    tail.set(xlabel="norm of the coefficients", ylabel="share of states beyond it")
    first.set(xlabel="frequency", ylabel="spectrum of the first coefficient")
    total.set(xlabel="frequency", ylabel="spectrum of all coefficients")
    for axes, which in ((tail, "y"), (first, "xy"), (total, "xy")):
        log_axes(axes, which)
    add_legend(figure, tail)
    return figure
