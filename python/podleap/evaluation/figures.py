"""The paper's figures, each beside its baselines."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from podleap.arrays import Array
from podleap.evaluation.measures import Measures, tame
from podleap.layout import FieldLayout
from podleap.metrics.projection import states_of
from podleap.model import Model
from podleap.pages.drawing import add_legend, draw_jet, field_figure, log_axes, panels
from podleap.pages.plane import Plane

Styles = Mapping[str, dict[str, Any]]


def training(models: Mapping[str, Model], styles: Styles) -> Figure:
    figure, (pair,) = panels(1, 2)
    for name, model in models.items():
        record = model.manifest["forecaster"]["training"]
        errors = record["one_call_errors"]
        pair[0].plot(np.arange(1, len(errors) + 1), errors, label=name, **styles[name])
        pair[1].plot(record["seconds"], errors, **styles[name])
    for axes, label in zip(pair, ("epoch", "seconds"), strict=True):
        axes.set(xlabel=label, ylabel="validation error of one call")
        log_axes(axes, "y")
    add_legend(figure, pair[0])
    return figure


def slices(
    measures: Measures, roles: tuple[str, ...], planes: list[Plane], prefix: str
) -> dict[str, Figure]:
    """The last step of the forecast from the first start."""
    start = measures.starts[:1]
    row = int(start[0]) + measures.steps - 1
    shown = [one for role in roles for one in measures.contenders if one.role == role]
    titles = ["truth", *(one.name for one in shown)]
    forecasts = states_of(
        [(one.model, tame(one.forecast(start, measures.steps)[0, -1])) for one in shown]
    )

    def states(field: FieldLayout, points: slice) -> Array:
        truth = measures.data.stretch(slice(row, row + 1), field, points)
        return np.vstack([truth, forecasts(field, points)])

    return {
        f"{prefix}-{number}-{cut}": field_figure(
            field.name, plane.pictures(field, titles, states, measures.sweep)
        )
        for number, field in enumerate(measures.velocity, 1)
        for cut, plane in enumerate(planes if len(field.shape) == 3 else planes[:1], 1)
    }


def coefficients(measures: Measures, styles: Styles) -> Figure:
    first, start = measures.contenders[0], measures.starts[:1]
    count = min(5, first.model.modes)
    truth = first.series.values[start[0] : start[0] + measures.steps, :count]
    figure, grid = panels(count, 1, height=1.5)
    curves = {"truth": truth} | {
        one.name: one.forecast(start, measures.steps)[0]
        for one in measures.contenders
        if one.forecaster
        and one.model.modes >= count
        and np.allclose(one.model.singular_values[:count], first.model.singular_values[:count])
    }
    for mode, axes in enumerate(grid[:, 0]):
        for name, values in curves.items():
            axes.plot(np.arange(1, measures.steps + 1), values[:, mode], label=name, **styles[name])
        reach = 1.3 * np.abs(first.series.values[:, mode]).max()
        axes.set(ylabel=f"a{mode + 1}", ylim=(-reach, reach))
    grid[-1, 0].set_xlabel("steps ahead")
    add_legend(figure, grid[0, 0])
    return figure


def errors(results: Mapping[str, dict[str, Any]], styles: Styles) -> Figure:
    titles = {
        "coefficient_error": "coefficient error over RMS",
        "field_error": "velocity error over fluctuation",
        "eps": "eps(n)",
        "running_mean_field_error": "running mean of the velocity error",
    }
    figure, grid = panels(2, 2)
    for axes, (key, title) in zip(grid.ravel(), titles.items(), strict=True):
        for name, result in results.items():
            axes.plot(np.arange(1, len(result[key]) + 1), result[key], label=name, **styles[name])
        axes.set(xlabel="steps ahead", ylabel=title, ylim=(0, 1.9 * max(results["mean"][key])))
    add_legend(figure, grid[0, 0])
    return figure


def jet(profiles: Mapping[str, Mapping[str, Any]], styles: Styles) -> Figure:
    figure, (pair,) = panels(1, 2, height=3.6)
    draw_jet(pair, profiles, styles)
    add_legend(figure, pair[0])
    return figure


def spectra(result: Mapping[str, Any], styles: Styles, is_jet: bool) -> Figure:
    figure, (pair,) = panels(1, 2, height=3.8)
    frequency, truth = result["frequency"], np.maximum(result["with_noise"]["truth"], 1e-300)
    peak = int(truth.argmax())
    for axes, key in zip(pair, ("without_noise", "with_noise"), strict=True):
        for name, density in result[key].items():
            axes.plot(frequency, density, label=name, **styles[name])
        if is_jet:
            slope = 3 * truth[peak] * (frequency[peak:] / frequency[peak]) ** -3
            axes.plot(frequency[peak:], slope, color="0.75", label="slope -3")
        axes.set(
            xlabel="frequency",
            ylabel="power density",
            title=f"{result['probe']}, {'guided' if key == 'with_noise' else 'plain'} rollouts",
        )
        axes.set_ylim(truth.min() / 100, truth.max() * 10)
        log_axes(axes, "xy")
    add_legend(figure, pair[0])
    return figure
