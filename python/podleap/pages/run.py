"""A hybrid run at a glance."""

from __future__ import annotations

from collections.abc import Mapping

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from podleap.arrays import Matrix
from podleap.pages.drawing import STYLE, draw_fields, draw_history, panels
from podleap.pages.plane import Picture


def run_figure(
    pictures: Mapping[str, Mapping[str, Picture]],
    times: Matrix,
    first_mode: Matrix,
    leapt: NDArray[np.bool_],
) -> Figure:
    """`pictures` has a pair for each field."""
    with matplotlib.rc_context(STYLE):
        figure, grid = panels(1 + len(pictures), 2, height=2.4)
        draw_history(figure.add_subplot(grid[0, 0].get_gridspec()[0, :]), times, first_mode, leapt)
        for axes in grid[0]:
            axes.remove()
        for row, (name, pair) in zip(grid[1:], pictures.items(), strict=True):
            for axes, (title, picture) in zip(row, pair.items(), strict=True):
                draw_fields([axes], name, {title: picture})
    return figure
