"""Drives a solver to its steady state."""

from __future__ import annotations

import json
import math
import time
from collections import Counter
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from podleap._core import Error
from podleap.driving.coupling import OnEvent, Settings, as_list, couple, take_sample
from podleap.driving.overwriting import restore
from podleap.driving.recording import CHECKPOINT_EVERY, open_checkpoint
from podleap.driving.stepper import Solver, Stepper, naming_checkpoint
from podleap.outputs import PathLike
from podleap.progress import progress_bar

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm

USUAL_SAMPLES = 10_000


@dataclass(repr=False)
class SteadyRun:
    """The outcome of `settle`. The state itself is in the solver."""

    settled: bool = False
    distance: float = math.inf
    """From the steady state, relative to the state. It is an estimate."""
    time: float = 0.0
    steps: int = 0
    """Of the solver, those that were rolled back included."""
    seconds: float = 0.0
    reason: str = "no sample was taken"
    events: Counter[str] = field(default_factory=Counter)
    """How many there were of each kind."""
    distances: list[float] = field(default_factory=list)
    """At each sample."""

    def __repr__(self) -> str:
        outcome = "Settled at" if self.settled else "No steady state by"
        why = "" if self.settled else f": {self.reason}"
        left = f" The distance left is about {self.distance:.0e}." * math.isfinite(self.distance)
        return (
            f"{outcome} t = {self.time:g}{why}.{left} {self.steps} steps in "
            f"{len(self.distances)} intervals took {self.seconds:.1f} s, with "
            f"{self.events['leap']} leaps, of which {self.events['rollback']} were undone."
        )


def settle(
    solver: Solver,
    interval: float,
    tolerance: float = 1e-6,
    until: float | None = None,
    *,
    settings: Settings | list[Settings] | None = None,
    checkpoint: PathLike | None = None,
    overwrite: bool = False,
    resume: bool = False,
    notes: str = "",
    on_event: OnEvent | None = None,
    comm: Intracomm | None = None,
    progress: bool = True,
) -> SteadyRun:
    """Take a solver to the steady state that plain stepping would reach, sooner. Collective.

    Parameters
    ----------
    interval
        The time between samples. A few hundred should span the plain approach.
    tolerance
        The distance from the steady state that is allowed, relative to the norm of the state.
    until
        The time at which to give up; by default, after 10,000 intervals.
    checkpoint, overwrite, resume, notes
        As for `record`.
    settings, on_event
        As for `run_hybrid`.
    """
    stepper, began = Stepper(solver, comm), time.perf_counter()
    start = stepper.time
    own = {"aim": "steady", "interval": interval, "tolerance": tolerance, "start": start}
    coupler = couple(stepper, None, [*as_list(settings), own])
    end = start + USUAL_SAMPLES * interval if until is None else until
    if not start < end:
        raise Error(f"until is {end}, but must lie after the solver's time {start}.")
    saved = open_checkpoint(checkpoint, stepper, overwrite, resume)
    run = SteadyRun()
    if saved and saved.exists and resume:
        stored = json.loads(saved.notes) if saved.notes.startswith("{") else {}
        if stored.get("notes") != notes or "run" not in stored:
            raise Error(f"{saved.path} belongs to another run, so this one cannot resume from it.")
        restore(stepper, saved, coupler)
        run = SteadyRun(**stored["run"] | {"events": Counter(stored["run"]["events"])})
        run.settled, stepper.steps, began = False, run.steps, began - run.seconds

    def save() -> None:
        run.time, run.steps, run.seconds = stepper.time, stepper.steps, time.perf_counter() - began
        if saved:
            stepper.show_fields(saved, coupler)
            saved.save(stepper.time, coupler, json.dumps({"notes": notes, "run": vars(run)}))

    shown, done = progress and stepper.team.is_root, 0.0
    with progress_bar("Settling", 1, shown) as advance, naming_checkpoint(saved):
        while not run.settled and stepper.step_to_sample(coupler, end):
            event = take_sample(stepper, coupler, end, on_event)
            # The fields are asked for at each sample, so if they stand still the flow does.
            run.distance = 0.0 if event.code == "unchanged" else event.distance
            run.settled = event.kind == "settled" or event.code == "unchanged"
            run.reason = event.reason
            run.events[event.kind] += 1
            run.distances.append(run.distance)
            if event.code == "round_off":
                break
            digits = math.log(min(max(run.distance, tolerance), 1)) / math.log(min(tolerance, 0.1))
            before, done = done, max(done, digits, (stepper.time - start) / (end - start))
            advance(done - before, f"t = {stepper.time:g}, distance {run.distance:.0e}")
            if len(run.distances) % CHECKPOINT_EVERY == 0:
                save()
    save()
    return run
