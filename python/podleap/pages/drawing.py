"""What all figures share."""

from __future__ import annotations

import io
from collections.abc import Mapping
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator
from numpy.typing import NDArray
from scipy.spatial import KDTree

from podleap.arrays import Matrix
from podleap.pages.plane import Picture

# Names are a user's text, so a dollar sign in one is not mathematics.
STYLE: Any = {
    "text.parse_math": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titley": 1.0,  # Finding it would measure every tick again.
    "legend.frameon": False,
}
PIXELS = 300
_NEUTRAL: dict[str, dict[str, Any]] = {
    "truth": {"color": "black", "linewidth": 2},
    "reference": {"color": "black", "linewidth": 2},
    "persistence": {"color": "0.6", "linestyle": ":"},
    "mean": {"color": "0.6", "linestyle": "-."},
}


class Drawing(Figure):
    """Shows itself in a notebook, although pyplot does not know of it."""

    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        with matplotlib.rc_context(STYLE):
            self.savefig(buffer, format="png", dpi=100)
        return buffer.getvalue()


def panels(rows: int, columns: int, height: float = 3.0) -> tuple[Figure, Any]:
    figure = Drawing(figsize=(10, height * rows + 0.3), layout="constrained")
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
        axis.set_minor_locator(NullLocator())


def _draw(axes: Axes, picture: Picture, **colours: Any) -> Any:
    axes.set_xlabel(picture.names[0], labelpad=0)
    axes.tick_params(labelsize=7)
    if len(picture.lines) == 1:
        axes.plot(picture.lines[0], picture.values, "-" if picture.on_grid else ".")
        return None
    axes.set_ylabel(picture.names[1], labelpad=0)
    if picture.on_grid:
        return axes.pcolormesh(*picture.lines, picture.values.T, shading="nearest", **colours)
    # Each pixel takes its nearest point, unless that is so far that the pixel lies in a hole.
    points = np.column_stack(picture.lines)
    lines = [np.linspace(line.min(), line.max(), PIXELS) for line in picture.lines]
    tree = KDTree(points)
    distances, nearest = tree.query(np.stack(np.meshgrid(*lines), axis=-1))
    reach = tree.query(points, [min(7, len(points))])[0][nearest, 0]
    image = np.where(distances <= reach, picture.values[nearest], np.nan)
    return axes.pcolormesh(*lines, image, shading="nearest", **colours)


def draw_fields(row: Any, label: str, cuts: Mapping[str, Picture], signed: bool = False) -> None:
    """One picture on each of the axes in `row`, all on the colour scale of the first. Signed ones
    share a scale that is even about zero."""
    values = [picture.values for picture in cuts.values()]
    low, high = np.nanquantile(values if signed else values[0], [0.002, 0.998])
    signed = signed or (low < -0.3 * high and high > -0.3 * low)
    low, high = (-max(high, -low), max(high, -low)) if signed else (low, high)
    mesh = None
    for axes, (title, picture) in zip(row, cuts.items(), strict=False):
        axes.set_title(f"{label}: {title}", fontsize=9)
        mesh = _draw(
            axes,
            picture,
            vmin=low,
            vmax=high,
            cmap="RdBu_r" if signed else "viridis",
            rasterized=True,
        )
    for axes in row[len(cuts) :]:
        axes.set_axis_off()
    if mesh is not None:
        row[0].figure.colorbar(mesh, ax=list(row), shrink=0.85, pad=0.01)


def field_figure(label: str, pictures: Mapping[str, Picture]) -> Figure:
    columns = min(len(pictures), 4)
    figure, grid = panels(-(-len(pictures) // columns), columns, height=2.6 if columns < 3 else 2.0)
    draw_fields(grid.ravel(), label, pictures)
    return figure


def draw_history(axes: Axes, times: Matrix, first_mode: Matrix, leapt: NDArray[np.bool_]) -> None:
    axes.plot(times, first_mode, color="tab:blue", linewidth=0.7, label="ROM")
    axes.plot(
        times, np.where(leapt, np.nan, first_mode), color="tab:red", linewidth=1.6, label="DNS"
    )
    axes.set(xlabel="time", ylabel="first coefficient")
    axes.legend(loc="lower right", bbox_to_anchor=(1, 0.95), ncols=2)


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
