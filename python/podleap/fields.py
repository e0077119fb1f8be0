"""How a solver written in Python describes its state."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from podleap import _core
from podleap.arrays import Array


class BlowUp(_core.Error):
    """For a solver's `step` to raise, on every rank. During probation it rolls the leap back."""


@dataclass(frozen=True)
class _Placed:
    _: KW_ONLY
    offset: Sequence[int] | None = None
    indices: Array | None = None
    group: str | None = None
    weights: Array | None = None
    coordinates: Sequence[Array] | None = None

    @property
    def placement(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in ("offset", "indices", "group", "weights")}


@dataclass(frozen=True)
class Field(_Placed):
    """The arguments of `bind`, and optionally the global coordinates along each axis."""

    name: str
    array: Array

    def bind_to(self, host: _core.HostFields) -> None:
        host.bind(self.name, self.array, **self.placement)


@dataclass(frozen=True)
class Polymer(_Placed):
    """The arguments of `bind_polymer`. `components` maps "xx", "xy", ... to arrays."""

    variable: str
    components: Mapping[str, Array]
    extensibility: float | None = None
    modulus: float = 1.0
    rest: float = 1.0
    name = "polymer"

    def bind_to(self, host: _core.HostFields) -> None:
        host.bind_polymer(
            self.variable,
            **self.components,
            extensibility=self.extensibility,
            modulus=self.modulus,
            rest=self.rest,
            **self.placement,
        )


@dataclass(frozen=True)
class Carried(_Placed):
    """The arguments of `carry`: memory that a rollback restores but no model reduces."""

    name: str
    array: Array

    def bind_to(self, host: _core.HostFields) -> None:
        host.carry(self.name, self.array, offset=self.offset, indices=self.indices)


@dataclass(frozen=True)
class Passenger(Carried):
    """Carried memory that the solver's `advance_passengers` takes through each leap."""


Binding = Field | Polymer | Carried
Fields = Sequence[Binding] | Mapping[str, Array]


def as_bindings(fields: Fields) -> Sequence[Binding]:
    if isinstance(fields, Mapping):
        return [Field(name, array) for name, array in fields.items()]
    listed = list(fields) if isinstance(fields, Iterable) else []
    if not isinstance(fields, Iterable) or not all(isinstance(one, Binding) for one in listed):
        raise _core.Error(
            "fields() must return a list of Field, Polymer and Carried, or a dict of arrays."
        )
    return listed


def bound_arrays(fields: Sequence[Binding]) -> dict[str, Array]:
    """By name, and the polymer's by "xx", "xy", ... Carried ones are left out."""
    arrays = {one.name: one.array for one in fields if isinstance(one, Field)}
    for polymer in (one for one in fields if isinstance(one, Polymer)):
        arrays |= polymer.components
    return arrays


def bind_all(host: _core.HostFields, fields: Fields) -> None:
    for field in as_bindings(fields):
        field.bind_to(host)
