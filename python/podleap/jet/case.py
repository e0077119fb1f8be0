"""What a run of the reference DNS computes: a TOML file with checked keys."""

from __future__ import annotations

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import pydantic
from pydantic import Field
from scipy.optimize import brentq

from podleap._core import Error
from podleap.arrays import Matrix

BUILT_IN = Path(__file__).with_name("cases")
MOST_BYTES = 1 << 20

Positive = Annotated[float, Field(gt=0)]
NotNegative = Annotated[float, Field(ge=0)]

JET_KEYS = {
    "flow": {"entrainment", "outlet_speed", "pulse_amplitude", "pulse_period"},
    "grid": {"x_stretch", "axis_spacing"},
}


class Section(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @pydantic.model_validator(mode="before")
    @classmethod
    def _ignore_letter_case(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        lowered: dict[str, Any] = {}
        for key, value in given.items():
            if key.lower() in lowered:
                raise ValueError(f'"{key}" is given twice')
            if key.lower() not in cls.model_fields:
                raise ValueError(
                    f'there is no key "{key}". There are: {", ".join(cls.model_fields)}'
                )
            if isinstance(value, bool):
                raise ValueError(f'"{key}" is not a switch')
            lowered[key.lower()] = value.lower() if isinstance(value, str) else value
        return lowered


class Flow(Section):
    kind: Literal["jet", "channel", "shear", "kolmogorov"] = "jet"
    reynolds: Positive = 20
    weissenberg: Positive = 100
    viscosity_ratio: Annotated[float, Field(gt=0, le=1)] = 0.98
    polymer: Literal["oldroyd-b", "fene-p"] = "oldroyd-b"
    extensibility: Annotated[float, Field(gt=3)] | None = None
    entrainment: NotNegative = 0.04
    outlet_speed: Positive = 0.3
    pulse_amplitude: NotNegative = 0
    pulse_period: Positive = 26

    @pydantic.model_validator(mode="after")
    def _check_polymer(self) -> Flow:
        if (self.polymer == "fene-p") != (self.extensibility is not None):
            raise ValueError('polymer = "fene-p" and its extensibility L^2 go together')
        return self


class Grid(Section):
    length: Positive = 30
    height: Positive = 20
    span: Positive = 1
    x_cells: Annotated[int, Field(ge=4, le=1 << 16)] = 128
    y_cells: Annotated[int, Field(ge=4, le=1 << 12)] = 64
    z_cells: Annotated[int, Field(ge=1, le=1 << 12)] = 1
    x_stretch: Annotated[float, Field(ge=0, lt=1)] = 0.36
    axis_spacing: Positive = 0.1

    def stretched_x(self, even: Matrix) -> Matrix:
        return self.length * ((1 - self.x_stretch) * even + self.x_stretch * even**2)

    def stretched_y(self, even: Matrix) -> Matrix:
        def faces(rate: float, place: Any) -> Any:
            return 0.5 * self.height * np.sinh(rate * place) / np.sinh(rate)

        def excess(rate: float) -> float:
            return float(faces(rate, 2 / self.y_cells) - self.axis_spacing)

        rate = brentq(excess, 1e-6, 100) if excess(1e-6) > 0 else 1e-6
        return np.asarray(faces(rate, 2 * even - 1))


class Time(Section):
    step: Positive = 0.04
    interval: Positive = 4
    spin_up: NotNegative = 1000
    precision: Literal["float32", "float64"] = "float32"


class Case(Section):
    flow: Flow = Flow()
    grid: Grid = Grid()
    time: Time = Time()

    @pydantic.model_validator(mode="after")
    def _check_kind(self) -> Case:
        grid, even = self.grid, self.grid.height / self.grid.y_cells
        if not self.is_jet:
            changed = self.model_dump(include=JET_KEYS, exclude_defaults=True)
            if keys := [key for section in changed.values() for key in section]:
                raise ValueError(f"only a jet has {', '.join(keys)}")
        elif grid.height <= 1:
            raise ValueError("grid.height must exceed the slit's width of 1")
        elif not 1e-6 * even < grid.axis_spacing <= even * (1 + 1e-9):
            raise ValueError(
                f"grid.axis_spacing must be at most height / y_cells = {even:g}, and not tiny"
            )
        return self

    @property
    def is_jet(self) -> bool:
        return self.flow.kind == "jet"

    def faces(self) -> list[Matrix]:
        """Along x, y and z. Only the jet's grid is stretched."""
        grid = self.grid
        x, y, z = (np.linspace(0, 1, n + 1) for n in (grid.x_cells, grid.y_cells, grid.z_cells))
        if self.is_jet:
            return [grid.stretched_x(x), grid.stretched_y(y), grid.span * z]
        return [grid.length * x, grid.height * (y - 0.5), grid.span * z]

    def changed(self, **sections: dict[str, Any]) -> Case:
        """A copy with some keys replaced, as in `case.changed(flow={"weissenberg": 60})`."""
        merged = {name: keys | sections.get(name, {}) for name, keys in self.model_dump().items()}
        return Case.model_validate(merged)

    @property
    def period(self) -> float | None:
        """That of the forcing, if there is any."""
        return self.flow.pulse_period if self.flow.pulse_amplitude else None


def load_case(name_or_file: str | Path) -> Case:
    built_in = {path.stem: path for path in sorted(BUILT_IN.glob("*.toml"))}
    path = built_in.get(str(name_or_file).lower(), Path(name_or_file))
    if not path.is_file():
        raise Error(
            f'"{name_or_file}" is neither a file nor one of the cases {", ".join(built_in)}.'
        )
    if path.stat().st_size > MOST_BYTES:
        raise Error(f"{path} is larger than {MOST_BYTES} bytes, so it is not a case file.")
    try:
        if not (keys := tomllib.loads(path.read_text(encoding="utf-8-sig"))):
            raise Error(f"{path} is empty. For the default case, name jet2d.")
        return Case.model_validate(keys)
    except pydantic.ValidationError as failure:
        problems = (
            f"{'.'.join(map(str, problem['loc'])) or 'top level'}: "
            + problem["msg"].removeprefix("Value error, ")
            + ("" if isinstance(problem["input"], dict) else f", not {problem['input']!r}")
            for problem in failure.errors()
        )
        raise Error(f"{path}: {'; '.join(problems)}.") from None
    except ValueError as failure:
        raise Error(f"{path} is not valid TOML in UTF-8: {failure}") from None
