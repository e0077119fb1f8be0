"""The numbers of an evaluation, averaged over many starts in the test span."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from podleap._core import Error
from podleap.forecasters.forecaster import error_by_step
from podleap.forecasters.series import Matrix, Rows, cut
from podleap.layout import FieldLayout
from podleap.metrics.errors import HorizonErrors, collocated, horizon_of_skill, running_mean
from podleap.metrics.jet import JetAxes, jet_profile
from podleap.metrics.spectra import spectrum
from podleap.report.contenders import Contender
from podleap.snapshots import Snapshots

SHORT_STEPS, SHORT_STARTS = 10, 400
FIELD_STARTS = 16
LONG_MEMBERS, LONG_STEPS = 8, 512
BLOCK_VALUES = 16 << 20


@dataclass(frozen=True)
class Probe:
    field: FieldLayout
    point: int

    @classmethod
    def parse(cls, text: str, data: Snapshots) -> Probe:
        name, _, position = text.rpartition(":")
        field = data.layout.get(name.strip())
        try:
            place = [float(value) for value in position.split(",")]
        except ValueError:
            place = []
        if field is None or len(place) != len(field.shape):
            raise Error(
                f'the probe is "{text}", but must be one of {", ".join(data.layout)}, a colon, and '
                "a coordinate for each axis."
            )
        lines = [field.axis(axis) for axis in range(len(place))]
        if any(
            not line.min() - np.ptp(line) / len(line)
            <= value
            <= line.max() + np.ptp(line) / len(line)
            for line, value in zip(lines, place, strict=True)
        ):
            raise Error(f'the probe "{text}" lies outside the grid.')
        index = [
            int(np.abs(line - value).argmin()) for line, value in zip(lines, place, strict=True)
        ]
        return cls(field, int(np.ravel_multi_index(index, field.shape)))

    @property
    def name(self) -> str:
        index = np.unravel_index(self.point, self.field.shape)
        return (
            f"{self.field.name} at "
            f"({', '.join(f'{self.field.axis(axis)[n]:.3g}' for axis, n in enumerate(index))})"
        )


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
                "was fitted on "
                f"and a window of {self.window}. Give later snapshots, or another run."
            )
        self.steps = min(steps, max(2 * room // 3, 1))
        self.starts = self.series.starts(self.window, self.steps, most=FIELD_STARTS)
        self._long: dict[tuple[str, bool], Matrix] = {}

    def coefficient_errors(self, one: Contender) -> dict[str, Any]:
        """The first steps are cheap and matter most, so they get far more starts."""
        forecast, truth = (
            one.forecast(self.starts, self.steps),
            cut(one.series.values, self.starts, 0, self.steps),
        )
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
        at_once = max(BLOCK_VALUES // layout.size, 1)
        for number, start in enumerate(self.starts):
            last = self._vector(self.data.fields([start - 1]))
            errors = {name: HorizonErrors(weights) for name in forecasts}
            for first in range(0, self.steps, at_once):
                steps = slice(first, min(first + at_once, self.steps))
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

    @property
    def test_stretch(self) -> Rows:
        span = max(self.series.spans, key=lambda span: span.end - span.first)
        return np.arange(span.first, span.end)

    def long_run(self, one: Contender, noisy: bool) -> Matrix:
        """(members, steps, modes): long rollouts of a model, or the test span itself."""
        if one.role == "floor":
            return np.asarray(one.series.values[None, self.test_stretch])
        if (one.name, noisy) not in self._long:
            starts = self.starts[np.linspace(0, len(self.starts) - 1, LONG_MEMBERS).astype(int)]
            self._long[one.name, noisy] = tame(
                one.forecast(starts, LONG_STEPS, self.seed if noisy else None)
            )
        return self._long[one.name, noisy]

    def _long_runners(self) -> list[Contender]:
        return [one for one in self.contenders if one.role in ("model", "floor")]

    def spectra(self, probe: Probe) -> dict[str, Any]:
        interval, point = self.data.interval or 1.0, probe.field.offset + probe.point
        truth = self.data.read(self.test_stretch, slice(point, point + 1)).T.astype(float)
        segment = int(np.clip(truth.size // 3, min(truth.size, 8), LONG_STEPS // 2))
        frequencies, density = spectrum(truth, interval, segment)
        result: dict[str, Any] = {"probe": probe.name, "frequency": frequencies}
        for key, noisy in (("without_noise", False), ("with_noise", True)):
            result[key] = {"truth": density}
            for one in self._long_runners():
                shapes = one.model.modes_at(probe.field.name, probe.point)
                result[key][one.name] = spectrum(
                    self.long_run(one, noisy) @ shapes, interval, segment
                )[1]
        result["energy_kept"] = {
            key: {name: float(curve.sum() / density.sum()) for name, curve in result[key].items()}
            for key in ("without_noise", "with_noise")
        }
        return result

    def jet(self, axes: JetAxes) -> dict[str, Any]:
        field, rows = (
            self.velocity[axes.streamwise if axes.streamwise < len(self.velocity) else 0],
            self.series.rows,
        )
        at_once = max(BLOCK_VALUES // field.size, 1)
        total = sum(
            self.data.read(rows[first : first + at_once], field.points).sum(axis=0, dtype=float)
            for first in range(0, len(rows), at_once)
        )
        means = {
            "truth": np.where(self.data.mask(field.points), np.nan, total / len(rows)).reshape(
                field.shape
            )
        }
        for one in self._long_runners():
            means[one.name] = one.model.reconstruct(
                self.long_run(one, True).mean(axis=(0, 1)), float
            )[field.name]
        return {name: vars(jet_profile(mean, field, axes)) for name, mean in means.items()}
