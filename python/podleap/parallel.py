"""The ranks that share a job, and how they fail together."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeVar, cast

import numpy as np
from threadpoolctl import threadpool_limits

from podleap._core import Error
from podleap.arrays import Matrix

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm

Value = TypeVar("Value")


def launched_ranks() -> int:
    """How many processes a launcher has started, without starting MPI. 0 if there is none."""
    return int(os.environ.get("OMPI_COMM_WORLD_SIZE") or os.environ.get("PMI_SIZE") or 0)


class Team:
    """An mpi4py communicator, or a single process that needs no MPI."""

    def __init__(self, comm: Intracomm | None = None) -> None:
        self.comm = comm if comm is not None and comm.size > 1 else None
        self.rank = self.comm.rank if self.comm else 0
        self.size = self.comm.size if self.comm else 1

    @property
    def is_root(self) -> bool:
        return self.rank == 0

    def share(self, total: int) -> slice:
        """This rank's even share of range(total)."""
        return slice(total * self.rank // self.size, total * (self.rank + 1) // self.size)

    def _wait_for_all(self) -> None:
        # MPI's own wait spins, which would take the core from a rank that is still at work.
        if self.comm:
            request, began = self.comm.Ibarrier(), time.perf_counter()
            while not request.Test():
                time.sleep(min((time.perf_counter() - began) / 16, 0.01))

    def sum(self, values: Matrix) -> Matrix:
        if not self.comm:
            return values
        total = np.empty(values.shape)
        self.comm.Allreduce(np.ascontiguousarray(values, np.float64), total)
        return total

    def gather(self, value: Value) -> list[Value]:
        """Every rank's value, on every rank."""
        self._wait_for_all()
        return self.comm.allgather(value) if self.comm else [value]

    @contextmanager
    def together(self) -> Iterator[None]:
        """Guard code that does not communicate: if it raises on any rank, all ranks raise."""
        try:
            yield
        except Exception as failure:
            self.gather(str(failure) or type(failure).__name__)
            raise
        messages: list[str | None] = self.gather(None)
        for rank, message in enumerate(messages):
            if message is not None:
                raise Error(message if rank == 0 else f"on rank {rank}: {message}")

    def on_root(self, action: Callable[[], Value]) -> Value:
        """Run `action` on rank 0, and give its result or its failure to all."""
        with self.together():
            result = action() if self.is_root else None
        return cast(Value, self.comm.bcast(result) if self.comm else result)

    def spread(self, action: Callable[[Any], Value], tasks: list[Any]) -> list[Value]:
        """Deal the tasks out in turn, and give all results to all."""
        with self.together():
            mine = [action(task) for task in tasks[self.rank :: self.size]]
        dealt = self.gather(mine)
        return [dealt[n % self.size][n // self.size] for n in range(len(tasks))]

    @contextmanager
    def sharing_cores(self) -> Iterator[None]:
        """Keep BLAS to this rank's share of the cores that it may run on."""
        if not self.comm:
            yield
            return
        place = (os.uname().nodename, os.sched_getaffinity(0))
        with threadpool_limits(max(1, len(place[1]) // self.gather(place).count(place)), "blas"):
            yield
