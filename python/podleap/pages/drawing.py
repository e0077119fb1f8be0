"""What all figures share."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from podleap.arrays import Matrix
from podleap.layout import FieldLayout

# Names are a user's text, so a dollar sign in one is not mathematics.
STYLE: Any = {
    "text.parse_math": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}
_NEUTRAL: dict[str, dict[str, Any]] = {
    "truth": {"color": "black", "linewidth": 2},
    "reference": {"color": "black", "linewidth": 2},
    "persistence": {"color": "0.6", "linestyle": ":"},
    "mean": {"color": "0.6", "linestyle": "-."},
}


def panels(rows: int, columns: int, height: float = 3.0) -> tuple[Figure, Any]:
    figure = Figure(figsize=(10, height * rows + 0.3), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False)


def line_styles(names: list[str]) -> dict[str, dict[str, Any]]:
    colours = [*matplotlib.color_sequences["tab10"], *matplotlib.color_sequences["Dark2"]]
    styles, used = {}, 0
    for name in names:
        if name in _NEUTRAL:
            styles[name] = _NEUTRAL[name]
        elif name.startswith(("POD floor", "linear baseline")):
            shade = "0.15" if sum(other[:9] == name[:9] for other in styles) == 0 else "0.55"
            styles[name] = {
                "color": shade,
                "linestyle": "--" if name.startswith("linear") else (0, (1, 1)),
                "linewidth": 1.5,
            }
        else:
            styles[name], used = {"color": colours[used % len(colours)], "linewidth": 1.2}, used + 1
    return styles


def add_legend(figure: Figure, axes: Axes) -> None:
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=4)


def log_axes(axes: Axes, which: str) -> None:
    """The default labels of a logarithmic axis are mathematics, which STYLE turns off."""
    for name in which:
        getattr(axes, f"set_{name}scale")("log")
        axis = getattr(axes, f"{name}axis")
        low, high = axis.get_view_interval()
        if high < 100 * low:
            axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axis.set_major_formatter("{x:g}")
        axis.set_minor_formatter("")


@dataclass(frozen=True)
class Plane:
    """Where a field of three axes is cut. By default, through the middle of the last."""

    axis: int = 2
    position: float | None = None

    def cut(self, field: FieldLayout, values: Matrix) -> tuple[list[Matrix], Matrix]:
        lines = [field.axis(axis) for axis in range(len(field.shape))]
        if len(lines) < 3:
            return lines, values
        line = lines.pop(self.axis)
        index = (
            len(line) // 2 if self.position is None else int(np.abs(line - self.position).argmin())
        )
        return lines, np.moveaxis(values, self.axis, 0)[index]


def draw_fields(
    row: Any,
    field: FieldLayout,
    pictures: Mapping[str, Matrix],
    plane: Plane,
    label: str | None = None,
) -> None:
    """One picture on each of the axes in `row`, all on the colour scale of the first."""
    cuts = {title: plane.cut(field, values) for title, values in pictures.items()}
    low, high = np.nanquantile(next(iter(cuts.values()))[1], [0.002, 0.998])
    signed = low < -0.3 * high and high > -0.3 * low
    low, high = (-max(high, -low), max(high, -low)) if signed else (low, high)
    mesh = None
    for axes, (title, (lines, values)) in zip(row, cuts.items(), strict=False):
        axes.set_title(f"{label or field.name}: {title}", fontsize=9)
        if len(lines) == 1:
            axes.plot(lines[0], values)
            continue
        mesh = axes.pcolormesh(
            *lines,
            values.T,
            vmin=low,
            vmax=high,
            cmap="RdBu_r" if signed else "viridis",
            shading="nearest",
            rasterized=True,
        )
        axes.tick_params(labelsize=7)
    for axes in row[len(cuts) :]:
        axes.set_axis_off()
    if mesh is not None:
        row[0].figure.colorbar(mesh, ax=list(row), shrink=0.85, pad=0.01)


def field_figure(field: FieldLayout, pictures: Mapping[str, Matrix], plane: Plane) -> Figure:
    columns = min(len(pictures), 4)
    figure, grid = panels(-(-len(pictures) // columns), columns, height=2.6 if columns < 3 else 2.0)
    draw_fields(grid.ravel(), field, pictures, plane)
    return figure


def draw_jet(
    pair: Any, profiles: Mapping[str, Mapping[str, Any]], styles: Mapping[str, Any]
) -> None:
    for axes, key, title in zip(
        pair, ("centreline", "thickness"), ("centreline velocity", "half-width"), strict=True
    ):
        for name, profile in profiles.items():
            sane = np.where(np.abs(profile[key]) < 1e6, profile[key], np.nan)
            axes.plot(profile["x"], sane, label=name, **styles[name])
        axes.set(xlabel="streamwise position", ylabel=title)
