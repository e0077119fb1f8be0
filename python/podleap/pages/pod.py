"""Pictures of a POD."""

from __future__ import annotations

from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from podleap.arrays import Array, Matrix
from podleap.layout import Layout
from podleap.pages.drawing import STYLE, Plane, draw_fields, log_axes, panels

SHOWN_MODES, SHOWN_FIELDS = 4, 3


def draw_spectrum(pair: Any, singular_values: Matrix, energy: Matrix) -> None:
    (left, right), numbers = pair, np.arange(1, len(energy) + 1)
    left.plot(numbers, singular_values, ".-")
    log_axes(left, "y")
    left.set(xlabel="mode", ylabel="singular value")
    right.plot(numbers, 100 * energy, ".-")
    right.set(xlabel="modes", ylabel="cumulative energy, %", ylim=(0, 101))
    for axes in pair:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))


def pod_figure(
    layout: Layout,
    singular_values: Matrix,
    energy: Matrix,
    modes: Array,
    plane: Plane | None = None,
) -> Figure:
    """The spectrum, and the first modes in the fields that hold most of them."""
    modes = modes[:SHOWN_MODES]
    sizes = {
        name: np.nansum((one.scale * modes[:, one.points]) ** 2) for name, one in layout.items()
    }
    largest = sorted(sizes, key=sizes.__getitem__)[-SHOWN_FIELDS:]
    shown = [
        name for name in layout if name in largest and sizes[name] > 1e-12 * max(sizes.values())
    ]
    with matplotlib.rc_context(STYLE):
        figure, grid = panels(1 + len(shown), len(modes), height=2.3)
        pair = grid[0, 0].get_gridspec()[0, :].subgridspec(1, 2).subplots()
        for axes in grid[0]:
            axes.remove()
        draw_spectrum(pair, singular_values, energy)
        for row, name in zip(grid[1:], shown, strict=True):
            pictures = {f"mode {n}": mode for n, mode in enumerate(layout.split(modes)[name], 1)}
            draw_fields(row, layout[name], pictures, plane or Plane(), signed=True)
    return figure
