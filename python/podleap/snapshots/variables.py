"""What a file holds, in terms that do not depend on its format."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from podleap.arrays import Array
from podleap.mesh import Mesh

Key = tuple[slice, ...]

TIME_NAMES = ("t", "time", "times", "sim_time")
SPACE_NAMES = ("x", "y", "z")
COMPONENT, RUN = "component", "run"


@dataclass(frozen=True, eq=False)
class Variable:
    """An array that is read on demand."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    read: Callable[[Key], Array]
    dims: tuple[str, ...] = ()
    """The names of the axes, if the file gives them. COMPONENT and RUN have a meaning."""
    scales: Mapping[str, Array] = field(default_factory=dict)
    """The coordinates that the file attaches to those names."""
    mesh: Mesh | None = None
    weights: Variable | None = None
    role: str = ""
    """What the file says that it is in place of a field: "auxiliary" or "flags"."""
    problem: str = ""
    """Why it cannot be used."""

    @classmethod
    def of(cls, array: Any) -> Variable:
        values = np.asanyarray(array)
        return cls(values.shape, values.dtype, lambda key: unmasked(values[key]))

    @property
    def is_numeric(self) -> bool:
        return self.dtype.kind in "fiuc"

    @property
    def is_line(self) -> bool:
        """MATLAB has no arrays of one axis, and meshes come as (n, 1) or (1, n)."""
        return sum(extent != 1 for extent in self.shape) <= 1

    def values(self) -> Array:
        return np.asarray(self.read((slice(None),) * len(self.shape)))


def unmasked(values: Any) -> Array:
    """NaN in place of a mask."""
    if not np.ma.is_masked(values):
        return np.asarray(values)
    return np.asarray(values.astype(np.result_type(values, np.float32)).filled(np.nan))


@dataclass
class Container:
    """A file, one step's group in a file, or a series of files that are parsed whole."""

    origin: str
    variables: dict[str, Variable] = field(default_factory=dict)
    times: Array | None = None
    """One time or several, where the layout tells which they are. A row for each RUN, if any."""
    time_first: bool = False
    time_units: tuple[str, str] | None = None
    """Such as ("hours since 2020-01-01", "standard")."""
    step_names: list[str] | None = None
    notes: list[str] = field(default_factory=list)

    def all_named(self, *names: str) -> list[Variable]:
        """In any group. Those in another letter case come last."""
        leaves = [(path.rpartition("/")[2], path, one) for path, one in self.variables.items()]
        exact = [one for name in names for leaf, path, one in leaves if name in (leaf, path)]
        return exact + [
            one for name in names for leaf, _, one in leaves if name.lower() == leaf.lower()
        ]

    def named(self, *names: str) -> Variable | None:
        return next(iter(self.all_named(*names)), None)
