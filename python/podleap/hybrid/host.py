"""A user's solver, with its clock."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING, Any, Protocol

from podleap import _core
from podleap.fields import Carried, Fields, as_bindings, bind_all
from podleap.parallel import Team

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm


class Solver(Protocol):
    """It may also have `comm`; `time`, which is read at the start and set after a jump; and
    `restart()`, which is called in place of `resume()` on a state from a checkpoint."""

    def fields(self) -> Fields: ...
    def stable_dt(self) -> float: ...
    def step(self, dt: float) -> Any: ...
    def resume(self) -> Any: ...


class Host:
    def __init__(self, solver: Solver, comm: Intracomm | None) -> None:
        self.solver = solver
        self.comm = comm if comm is not None else getattr(solver, "comm", None)
        self.team = Team(self.comm)
        self.time = float(getattr(solver, "time", 0.0))
        self.solver_seconds = 0.0

    def show_fields(self, *targets: _core.Host) -> None:
        """The solver is asked every time, since its buffers may have moved."""
        fields = self.solver.fields()
        for target in targets:
            bind_all(target, fields)

    def show_coordinates(self, recorder: _core.Recorder) -> None:
        for field in as_bindings(self.solver.fields()):
            if field.coordinates is not None and not isinstance(field, Carried):
                recorder.set_coordinates(
                    field.name, [list(map(float, axis)) for axis in field.coordinates]
                )

    def step_to_sample(self, sampler: _core.Coupler | _core.Recorder, until: float) -> bool:
        """False if `until` came first."""
        began, solver, due = time.perf_counter(), self.solver, False
        while not due:
            dt = sampler.limit_step(self.time, solver.stable_dt())
            left = until - self.time
            if left < 1e-6 * dt:
                break
            dt = left if left < (1 - 1e-6) * dt else dt
            solver.step(dt)
            self.time += dt
            due = sampler.due(self.time)
        self.solver_seconds += time.perf_counter() - began
        return due

    def jump_to(self, time: float, *, from_checkpoint: bool = False) -> None:
        """Tells the solver that its fields were overwritten."""
        self.time = time
        if hasattr(self.solver, "time"):
            self.solver.time = time
        getattr(self.solver, "restart" if from_checkpoint else "resume", self.solver.resume)()
