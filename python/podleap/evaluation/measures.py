"""Errors against the horizon, averaged over many starts in the test span."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from podleap._core import Error
from podleap.arrays import Array, Matrix, blocks
from podleap.evaluation.contenders import Contender
from podleap.forecasters.forecaster import error_by_step
from podleap.forecasters.series import cut
from podleap.layout import FieldLayout
from podleap.metrics.errors import HorizonErrors, collocated, horizon_of_skill, running_mean
from podleap.model import Model
from podleap.snapshots import Snapshots

SHORT_STEPS, SHORT_STARTS = 10, 400
FIELD_STARTS = 16


def tame(coefficients: Matrix) -> Matrix:
    """A forecast that has diverged still has to be reconstructed and drawn."""
    return np.asarray(np.nan_to_num(coefficients, nan=1e15).clip(-1e15, 1e15))


class Measures:
    def __init__(
        self,
        contenders: list[Contender],
        data: Snapshots,
        steps: int,
        velocity: list[FieldLayout],
        seed: int,
    ) -> None:
        self.contenders, self.data, self.velocity, self.seed = contenders, data, velocity, seed
        self.series = contenders[0].series
        self.window = max(one.forecaster.window for one in contenders if one.forecaster)
        room = max(
            span.end - max(span.first, span.history + self.window) for span in self.series.spans
        )
        if room < 2:
            raise Error(
                f"the data leaves {max(room, 0)} snapshots to test on, after those that a model "
                f"was fitted on and a window of {self.window}. "
                "Give later snapshots, or another run."
            )
        self.steps = min(steps, max(2 * room // 3, 1))
        self.starts = self.series.starts(self.window, self.steps, most=FIELD_STARTS)

    def coefficient_errors(self, one: Contender) -> dict[str, Any]:
        """The first steps are cheap and matter most, so they get far more starts."""
        forecast = one.forecast(self.starts, self.steps)
        truth = cut(one.series.values, self.starts, 0, self.steps)
        errors = error_by_step(forecast, truth)
        short = min(SHORT_STEPS, self.steps)
        starts = self.series.starts(self.window, short, most=SHORT_STARTS)
        errors[:short] = error_by_step(
            one.forecast(starts, short), cut(one.series.values, starts, 0, short)
        )
        true_variance = np.square(one.series.values[self.series.rows]).sum(axis=1).mean()

        def variance_kept(rollouts: Matrix) -> float:
            return float(
                np.square(tame(rollouts[:, max(self.steps // 2 - 1, 0) :])).sum(axis=2).mean()
                / true_variance
            )

        noisy = (
            one.forecast(np.tile(self.starts, 4), self.steps, self.seed)
            if one.role == "model"
            else None
        )
        return {
            "coefficient_error": errors,
            "horizon_of_skill": horizon_of_skill(errors),
            "variance_kept": variance_kept(forecast),
            "variance_kept_with_noise": None if noisy is None else variance_kept(noisy),
        }

    def _vector(self, fields: Mapping[str, Array]) -> list[Array]:
        """The velocity's components on one grid, (rows, points) each."""
        components = collocated([fields[field.name] for field in self.velocity])
        if len({component.shape for component in components}) > 1:
            raise Error(
                "the velocity's components lie on unrelated grids. "
                "Name those that belong together with --velocity."
            )
        return [component.reshape(len(component), -1) for component in components]

    def _true_vector(self, rows: slice) -> list[Array]:
        return self._vector(
            {
                field.name: self.data.read(rows, field.points).reshape(-1, *field.shape)
                for field in self.velocity
            }
        )

    def _basis(self, model: Model) -> list[Array]:
        """The mean and then the modes as vectors, so that a forecast needs no other field."""
        rows = [("mean", 0), *(("modes", mode) for mode in range(model.modes))]
        vectors = (
            self._vector(
                model.layout.split(model.array(name, slice(row, row + 1)).astype(model.dtype))
            )
            for name, row in rows
        )
        return [np.concatenate(parts) for parts in zip(*vectors, strict=True)]

    def field_errors(self) -> dict[str, dict[str, Matrix]]:
        weights = self._vector(
            {
                field.name: self.data.weights(field.points).reshape(1, *field.shape)
                for field in self.velocity
            }
        )[0][0]
        eps, squared = (
            {one.name: np.zeros(self.steps) for one in self.contenders} for _ in range(2)
        )
        bases = {
            id(one.series): self._basis(one.model) for one in self.contenders if one.role == "floor"
        }
        forecasts = {  # With a 1 for the mean.
            one.name: np.insert(tame(one.forecast(self.starts, self.steps)), 0, 1, axis=2)
            for one in self.contenders
        }

        def guess(one: Contender, number: int, steps: slice) -> list[Array]:
            basis = bases[id(one.series)]
            return [forecasts[one.name][number, steps].astype(part.dtype) @ part for part in basis]

        for number, start in enumerate(self.starts):
            last = self._true_vector(slice(start - 1, start))
            errors = {name: HorizonErrors(weights) for name in forecasts}
            for steps in blocks(self.steps, len(weights) * len(self.velocity)):
                truth = self._true_vector(slice(start + steps.start, start + steps.stop))
                for one in self.contenders:
                    guessed = last if one.role == "persistence" else guess(one, number, steps)
                    errors[one.name].add(list(map(np.subtract, truth, guessed)))
            for name, error in errors.items():
                eps[name] += np.array(error.eps) / len(self.starts)
                squared[name] += error.squared
        relative = {name: np.sqrt(values / squared["mean"]) for name, values in squared.items()}
        return {
            name: {
                "eps": eps[name],
                "field_error": relative[name],
                "running_mean_field_error": running_mean(relative[name]),
            }
            for name in eps
        }
