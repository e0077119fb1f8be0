"""Snapshots in formats that must be parsed whole. Each is parsed once, into a temporary file."""

from __future__ import annotations

import tempfile
import weakref
from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from podleap._core import Error, describe_shapes
from podleap.arrays import Array
from podleap.snapshots.binary import strided
from podleap.snapshots.variables import Key, Variable

Arrays = Mapping[str, Array]


class Steps:
    def __init__(self, names: list[str], parse: Callable[[int], Arrays], example: Arrays) -> None:
        self._names, self._parse = names, parse
        self._record = np.dtype(
            [(name, np.result_type(one, np.float32), one.shape) for name, one in example.items()],
            align=True,
        )
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._file.truncate(len(names) * self._record.itemsize)
        self._held: dict[int, dict[str, tuple[int, ...]]] = {}

    def fetch(self, step: int) -> dict[str, tuple[int, ...]]:
        """The shapes of the arrays that this step has."""
        if step not in self._held:
            arrays, record = self._parse(step), np.zeros((), self._record)
            for name in arrays.keys() & set(self._record.names or ()):
                if arrays[name].shape == record[name].shape:
                    record[name] = arrays[name]
            self._file.seek(step * self._record.itemsize)
            record.tofile(self._file)
            self._held[step] = {name: values.shape for name, values in arrays.items()}
        return self._held[step]

    def variable(self, name: str, dims: tuple[str, ...]) -> Variable:
        """Time first."""
        assert self._record.fields is not None
        kind, offset = self._record.fields[name][:2]
        strides = (self._record.itemsize, *np.empty(kind.shape, kind.base).strides)
        stored = strided(self._file, offset, kind.base, (len(self._names), *kind.shape), strides)

        def read(key: Key) -> Array:
            for step in range(len(self._names))[key[0]]:
                if self.fetch(step).get(name) != kind.shape:
                    raise Error(
                        f"{self._names[step]} has {describe_shapes(self.fetch(step))}, but the "
                        f"others have {describe_shapes({name: kind.shape})}. "
                        "Leave it out with --times, or the field with --fields."
                    )
            return stored.read(key)

        return replace(stored, read=read, dims=("t", *dims))
