"""Errors against the horizon, averaged over many starts in the test span."""

from __future__ import annotations

from typing import Any

import numpy as np

from podleap._core import Error
from podleap.arrays import Matrix
from podleap.evaluation.contenders import Contender
from podleap.forecasters.forecaster import error_by_step
from podleap.forecasters.series import cut
from podleap.layout import FieldLayout
from podleap.metrics.errors import horizon_of_skill
from podleap.snapshots import Snapshots
from podleap.sweep import Sweep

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
        sweep: Sweep,
    ) -> None:
        self.contenders, self.data, self.velocity, self.seed = contenders, data, velocity, seed
        self.series, self.sweep = contenders[0].series, sweep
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
