"""A point at which a spectrum is taken."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from podleap._core import Error
from podleap.layout import FieldLayout
from podleap.model import Model
from podleap.snapshots import Snapshots
from podleap.sweep import Sweep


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
        index = []
        for line, value in zip(lines, place, strict=True):
            margin = np.ptp(line) / len(line)
            if not line.min() - margin <= value <= line.max() + margin:
                raise Error(f'the probe "{text}" lies outside the grid.')
            index.append(int(np.abs(line - value).argmin()))
        return cls(field, int(np.ravel_multi_index(index, field.shape)))

    @classmethod
    def liveliest(cls, model: Model, fields: list[FieldLayout], sweep: Sweep) -> Probe:
        """Collective. Where these fields vary most."""
        best = -np.inf, 0, 0
        with sweep.team.together():
            for field, points in sweep.over(fields):
                variance = model.stretch("variance", field, points)[0]
                point = int(variance.argmax())
                best = max(best, (variance[point], -fields.index(field), -points.start - point))
        _, number, point = max(sweep.team.gather(best))
        return cls(fields[-number], -point)

    @property
    def name(self) -> str:
        index = np.unravel_index(self.point, self.field.shape)
        return (
            f"{self.field.name} at "
            f"({', '.join(f'{self.field.axis(axis)[n]:.3g}' for axis, n in enumerate(index))})"
        )
