"""An HDF5 file that all ranks fill at once, although h5py has no MPI.

Rank 0 reserves contiguous datasets, and every rank then writes straight into their bytes.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import h5py
import numpy as np

from podleap._core import Error
from podleap.arrays import Array
from podleap.outputs import replacing
from podleap.parallel import Team


@dataclass(frozen=True)
class Reserved:
    shape: tuple[int, ...]
    """Of a field."""
    dtype: Any = np.float64
    rows: int | None = None
    """How many fields are stacked, if any."""


@dataclass(frozen=True)
class SharedFile:
    file: BinaryIO
    datasets: Mapping[str, Reserved]
    offsets: Mapping[str, int]

    def put(self, name: str, points: slice, values: Array, first_row: int = 0) -> None:
        """`values` is (points,) or (rows, points)."""
        size = math.prod(self.datasets[name].shape)
        block = np.ascontiguousarray(np.atleast_2d(values), self.datasets[name].dtype)
        for row, run in enumerate([block] if block.shape[1] == size else block, first_row):
            self.file.seek(self.offsets[name] + (row * size + points.start) * block.itemsize)
            self.file.write(run.data)

    def get(self, name: str, points: slice) -> Array:
        """A stretch of a single field."""
        dtype = np.dtype(self.datasets[name].dtype)
        self.file.seek(self.offsets[name] + points.start * dtype.itemsize)
        return np.frombuffer(self.file.read((points.stop - points.start) * dtype.itemsize), dtype)


def _reserve(path: Path, datasets: Mapping[str, Reserved]) -> dict[str, int]:
    properties = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    properties.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)
    properties.set_fill_time(h5py.h5d.FILL_TIME_NEVER)
    with h5py.File(path, "w") as file:
        file.attrs["written_by"] = "podleap"
        return {
            name: file.create_dataset(
                name, (one.rows, *one.shape) if one.rows else one.shape, one.dtype, dcpl=properties
            ).id.get_offset()
            for name, one in datasets.items()
        }


@contextmanager
def shared_hdf5(
    path: Path, team: Team, datasets: Mapping[str, Reserved], finish: Callable[[h5py.File], None]
) -> Iterator[SharedFile]:
    """Collective, around code that does not communicate. Afterwards rank 0 calls `finish`, and
    only then does the file take the place of `path`."""
    with ExitStack() as unfinished:
        partial = team.on_root(lambda: unfinished.enter_context(replacing(path)))
        offsets = team.on_root(lambda: _reserve(partial, datasets))
        try:
            with team.sharing_cores(), team.together(), partial.open("r+b") as file:
                yield SharedFile(file, datasets, offsets)
        except OSError as failure:
            raise Error(f"cannot write {path}: {failure}") from None

        def complete() -> None:
            with h5py.File(partial, "r+") as filled:
                finish(filled)
            unfinished.close()

        team.on_root(complete)
