"""A user's solver, with its clock."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Protocol

from podleap import _core
from podleap.fields import Binding, BlowUp, Carried, Fields, as_bindings, bind_all
from podleap.parallel import Team

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm


class Solver(Protocol):
    """It may also have `comm`; `time`, which is read at the start and set after a jump;
    `restart()`, which is called in place of `resume()` on a state from a checkpoint; and
    `advance_passengers(start, end, fields_at)`, which takes each `Passenger` through a leap."""

    def fields(self) -> Fields: ...
    def stable_dt(self) -> float: ...
    def step(self, dt: float) -> Any: ...
    def resume(self) -> Any: ...


@contextmanager
def naming_checkpoint(checkpoint: _core.Checkpoint | None) -> Iterator[None]:
    """Adds to a blow-up where the last good state is."""
    try:
        yield
    except BlowUp as failure:
        if checkpoint is None or not checkpoint.exists:
            raise BlowUp(f"{failure} There is no checkpoint.") from failure
        raise BlowUp(
            f"{failure} The last good checkpoint is {checkpoint.path}, at t = {checkpoint.time:g}."
        ) from failure


class Stepper:
    def __init__(self, solver: Solver, comm: Intracomm | None) -> None:
        self.solver = solver
        self.comm = comm if comm is not None else getattr(solver, "comm", None)
        self.team = Team(self.comm)
        self.time = float(getattr(solver, "time", 0.0))
        self.solver_seconds, self.steps = 0.0, 0

    def show_fields(self, *targets: _core.HostFields) -> Sequence[Binding]:
        """The solver is asked every time, since its buffers may have moved."""
        fields = as_bindings(self.solver.fields())
        for target in targets:
            bind_all(target, fields)
        return fields

    def show_coordinates(self, recorder: _core.Recorder) -> None:
        for field in as_bindings(self.solver.fields()):
            if field.coordinates is not None and not isinstance(field, Carried):
                recorder.set_coordinates(
                    field.name, [list(map(float, axis)) for axis in field.coordinates]
                )

    def step_to_sample(self, sampler: _core.Coupler | _core.Recorder, until: float) -> bool:
        """False if `until` came first."""
        began, solver, due = time.perf_counter(), self.solver, False
        start, own_start, steps = self.time, getattr(solver, "time", None), 0
        while not due:
            dt = sampler.limit_step(self.time, solver.stable_dt())
            left = until - self.time
            if left < 1e-6 * dt:
                break
            dt = left if left < (1 - 1e-6) * dt else dt
            self.steps += 1
            try:
                solver.step(dt)
            except BlowUp:
                if not (isinstance(sampler, _core.Coupler) and sampler.on_probation):
                    raise
                sampler.reject()
                due, own_start = True, None
                break
            self.time, steps = self.time + dt, steps + 1
            due = sampler.due(self.time)
        self.solver_seconds += time.perf_counter() - began
        if own_start is not None:
            self._check_clock(start, float(own_start), steps)
        return due

    def _check_clock(self, start: float, own_start: float, steps: int) -> None:
        """The solver need not advance its own time, and may keep it in float32."""
        own, asked = float(getattr(self.solver, "time", own_start)) - own_start, self.time - start
        if own and abs(own - asked) > 1e-3 * asked + 1.2e-7 * steps * max(
            abs(start), abs(self.time)
        ):
            raise _core.Error(
                f"the solver's time advanced by {own:g} in steps that add up to {asked:g}. "
                "Let step(dt) take the step that it is given."
            )

    def jump_to(self, time: float, *, from_checkpoint: bool = False) -> None:
        """Tells the solver that its fields were overwritten."""
        self.time = time
        if hasattr(self.solver, "time"):
            self.solver.time = time
        getattr(self.solver, "restart" if from_checkpoint else "resume", self.solver.resume)()
