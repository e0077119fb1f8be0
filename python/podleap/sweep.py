"""Work on fields of any size: each rank takes its share of the points, a stretch at a time."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from podleap._core import Error
from podleap.arrays import Array, Matrix, Rows, blocks
from podleap.layout import FieldLayout
from podleap.parallel import Team

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm

DEFAULT_MEMORY = 1 << 30
# Larger blocks are no faster, and about this many of them are alive at once.
MOST_BLOCK_VALUES, LIVE_BLOCKS = 1 << 21, 8

# Gives (rows, points) on a stretch of a field, which is counted from the field's first point.
Source = Callable[[FieldLayout, slice], Array]


def parse_bytes(size: int | float | str) -> int:
    """Takes a number of bytes, or text such as "500M" or "2 GiB"."""
    found = re.fullmatch(r"([\d]+\.?\d*(?:e\+?\d+)?)\s*([kmgt]?)i?b?", str(size).strip().lower())
    amount = int(float(found[1]) * 1024 ** " kmgt".index(found[2] or " ")) if found else 0
    if amount < 1 << 20:
        raise Error(f'--memory is "{size}", but must be a size of at least 1M, such as 500M or 2G.')
    return amount


@dataclass(frozen=True)
class Sweep:
    team: Team = field(default_factory=Team)
    memory: int = DEFAULT_MEMORY
    depth: int = 64
    """The most rows that a block has."""

    @classmethod
    def given(cls, comm: Intracomm | None, memory: int | str) -> Sweep:
        return cls(Team(comm), parse_bytes(memory))

    def holding(self, rows: int) -> Sweep:
        return replace(self, depth=max(self.depth, rows))

    @property
    def block_values(self) -> int:
        return min(self.memory // (8 * LIVE_BLOCKS), MOST_BLOCK_VALUES)

    def stretches(self, size: int, unit: int = 1) -> list[slice]:
        """This rank's share of range(size), whose members stand for `unit` points each."""
        share = self.team.share(size)
        return [
            slice(share.start + some.start, share.start + some.stop)
            for some in blocks(share.stop - share.start, self.depth * unit, self.block_values)
        ]

    def over(self, fields: Iterable[FieldLayout]) -> Iterator[tuple[FieldLayout, slice]]:
        return ((one, points) for one in fields for points in self.stretches(one.size))

    def row_blocks(self, rows: int, points: slice) -> list[slice]:
        return blocks(rows, points.stop - points.start, self.block_values)

    def total(
        self, fields: Iterable[FieldLayout], shape: tuple[int, ...], measure: Source
    ) -> Matrix:
        """Collective. The sum over all stretches of what `measure` gives, which has this shape."""
        total = np.zeros(shape)
        with self.team.sharing_cores(), self.team.together():
            for one, points in self.over(fields):
                total += measure(one, points)
        return self.team.sum(total)

    def pick(self, one: FieldLayout, points: Rows, rows: int, source: Source) -> Matrix:
        """Collective. The values at some points, which are in ascending order."""
        values = np.zeros((rows, len(points)))
        with self.team.together():
            for stretch in self.stretches(one.size):
                inside = slice(*np.searchsorted(points, [stretch.start, stretch.stop]))
                if len(wanted := points[inside]):
                    block = source(one, slice(int(wanted[0]), int(wanted[-1]) + 1))
                    values[:, inside] = block[:, wanted - wanted[0]]
        return self.team.sum(values)
