"""Errors against the horizon, averaged over many starts in the test span."""

from __future__ import annotations

from typing import Any

import numpy as np

from podleap._core import Error
from podleap.arrays import Matrix, blocks
from podleap.forecasters.forecaster import error_by_step
from podleap.forecasters.series import cut
from podleap.layout import FieldLayout
from podleap.metrics.errors import HorizonErrors, collocated, horizon_of_skill, running_mean
from podleap.report.contenders import Contender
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

    def _vector(self, fields: dict[str, Matrix]) -> list[Matrix]:
        components = collocated([np.nan_to_num(fields[field.name]) for field in self.velocity])
        if len({component.shape for component in components}) > 1:
            raise Error(
                "the velocity's components lie on unrelated grids. "
                "Name those that belong together with --velocity."
            )
        return [component.reshape(len(component), -1) for component in components]

    def field_errors(self) -> dict[str, dict[str, Matrix]]:
        layout = self.data.layout
        weights = self._vector(
            {
                field.name: self.data.weights(field.points).reshape(1, *field.shape)
                for field in self.velocity
            }
        )[0][0]
        eps, squared = (
            {one.name: np.zeros(self.steps) for one in self.contenders} for _ in range(2)
        )
        forecasts = {
            one.name: tame(one.forecast(self.starts, self.steps)) for one in self.contenders
        }
        for number, start in enumerate(self.starts):
            last = self._vector(self.data.fields([start - 1]))
            errors = {name: HorizonErrors(weights) for name in forecasts}
            for steps in blocks(self.steps, layout.size):
                truth = self._vector(
                    self.data.fields(slice(start + steps.start, start + steps.stop))
                )
                for one in self.contenders:
                    guess = (
                        last
                        if one.role == "persistence"
                        else self._vector(one.model.reconstruct(forecasts[one.name][number, steps]))
                    )
                    errors[one.name].add(
                        [true - guessed for true, guessed in zip(truth, guess, strict=True)]
                    )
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
