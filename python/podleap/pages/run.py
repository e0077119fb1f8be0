"""A hybrid run at a glance."""

from __future__ import annotations

from collections.abc import Mapping

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from podleap.arrays import Matrix
from podleap.layout import Layout
from podleap.pages.drawing import STYLE, Plane, draw_fields, draw_history, panels


def run_figure(
    layout: Layout,
    mean: Mapping[str, Matrix],
    rms: Mapping[str, Matrix],
    times: Matrix,
    first_mode: Matrix,
    leapt: NDArray[np.bool_],
) -> Figure:
    shown = list(layout.values())[:2]
    with matplotlib.rc_context(STYLE):
        figure, grid = panels(1 + len(shown), 2, height=2.4)
        draw_history(figure.add_subplot(grid[0, 0].get_gridspec()[0, :]), times, first_mode, leapt)
        for axes in grid[0]:
            axes.remove()
        for row, field in zip(grid[1:], shown, strict=True):
            draw_fields(row[:1], field, {"mean": mean[field.name]}, Plane())
            draw_fields(row[1:], field, {"RMS": rms[field.name]}, Plane())
    return figure
