"""Lets a solver advance its passengers over a leap."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from podleap import _core
from podleap.arrays import Array
from podleap.fields import Binding, bound_arrays


class LeapFields:
    """`fields_at(time, "u", "v")` gives this rank's part of those fields, or with no name of all,
    at any time inside the last leap. The next call overwrites the arrays."""

    def __init__(self, coupler: _core.Coupler, fields: Sequence[Binding]) -> None:
        self._coupler = coupler
        self._bound = bound_arrays(fields)
        self._buffers: dict[str, Array] = {}

    def __call__(self, time: float, *names: str) -> dict[str, Array]:
        for name in names or self._bound:
            if name not in self._bound:
                raise _core.Error(f'there is no field "{name}", only {", ".join(self._bound)}.')
            if name not in self._buffers:
                self._buffers[name] = np.empty_like(self._bound[name])
        wanted = {name: self._buffers[name] for name in names or self._bound}
        self._coupler.fields_at(time, wanted)
        return wanted
