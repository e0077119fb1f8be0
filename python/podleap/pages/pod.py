"""Pictures of a POD."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from podleap.arrays import Array, Matrix
from podleap.layout import FieldLayout, Layout
from podleap.pages.drawing import STYLE, draw_fields, log_axes, panels
from podleap.pages.plane import Plane
from podleap.sweep import Sweep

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
    leading: Callable[[int, FieldLayout, slice], Array],
    sweep: Sweep,
) -> Figure:
    """Collective. The spectrum, and the first modes in the fields that hold most of them."""
    titles = [f"mode {n + 1}" for n in range(min(SHOWN_MODES, len(energy)))]
    modes = partial(leading, len(titles))

    def size(field: FieldLayout, points: slice) -> Array:
        return np.asarray(np.nansum(np.square(field.scale * modes(field, points), dtype=float)))

    sizes = {name: sweep.total([one], (1,), size)[0] for name, one in layout.items()}
    largest = sorted(sizes, key=sizes.__getitem__)[-SHOWN_FIELDS:]
    shown = [
        name for name in layout if name in largest and sizes[name] > 1e-12 * max(sizes.values())
    ]
    with matplotlib.rc_context(STYLE):
        figure, grid = panels(1 + len(shown), len(titles), height=2.3)
        pair = grid[0, 0].get_gridspec()[0, :].subgridspec(1, 2).subplots()
        for axes in grid[0]:
            axes.remove()
        draw_spectrum(pair, singular_values, energy)
        for row, name in zip(grid[1:], shown, strict=True):
            pictures = Plane().pictures(layout[name], titles, modes, sweep)
            draw_fields(row, name, pictures, signed=True)
    return figure
