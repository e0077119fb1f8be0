"""What a file holds, in terms that do not depend on its format."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from podleap.arrays import Array

Key = tuple[slice, ...]

TIME_NAMES = ("t", "time", "times", "sim_time")
SPACE_NAMES = ("x", "y", "z")
COMPONENT, RUN = "component", "run"


@dataclass(frozen=True)
class Variable:
    """An array that is read on demand."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    read: Callable[[Key], Array]
    dims: tuple[str, ...] = ()
    """The names of the axes, if the file gives them. COMPONENT and RUN have a meaning."""

    @classmethod
    def of(cls, array: Any, dims: tuple[str, ...] = ()) -> Variable:
        values = np.asarray(array)
        return cls(values.shape, values.dtype, values.__getitem__, dims)

    @property
    def is_numeric(self) -> bool:
        return self.dtype.kind in "fiuc"

    @property
    def is_line(self) -> bool:
        """MATLAB has no arrays of one axis, and meshes come as (n, 1) or (1, n)."""
        return sum(extent != 1 for extent in self.shape) <= 1

    def values(self) -> Array:
        return np.asarray(self.read((slice(None),) * len(self.shape)))


@dataclass
class Container:
    """A file, or one step's group in a file."""

    origin: str
    variables: dict[str, Variable] = field(default_factory=dict)
    times: Array | None = None
    """One time or several, where the layout tells which they are."""
    time_first: bool = False

    def named(self, *names: str) -> Variable | None:
        """The first variable that goes by one of these names, in any group or letter case."""
        leaves = {
            path.rpartition("/")[2].lower(): one for path, one in reversed(self.variables.items())
        }
        return next((leaves[name.lower()] for name in names if name.lower() in leaves), None)
