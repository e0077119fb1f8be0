"""Records training snapshots from a solver that is written in Python."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

from podleap import _core
from podleap.driving.overwriting import restore
from podleap.driving.stepper import Solver, Stepper, naming_checkpoint
from podleap.outputs import PathLike, check_same_run
from podleap.progress import progress_bar

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm

CHECKPOINT_EVERY = 100


def record_until(
    stepper: Stepper, recorder: _core.Recorder, last: float, after_each: Callable[[], None]
) -> None:
    stepper.show_coordinates(recorder)
    while stepper.step_to_sample(recorder, last):
        stepper.show_fields(recorder)
        recorder.record(stepper.time)
        after_each()


def record(
    solver: Solver,
    path: PathLike,
    *,
    interval: float,
    snapshots: int,
    start: float | None = None,
    dtype: str = "float32",
    overwrite: bool = False,
    checkpoint: PathLike | None = None,
    resume: bool = False,
    notes: str = "",
    comm: Intracomm | None = None,
    progress: bool = True,
) -> None:
    """Run a solver and write a recording. Collective.

    Parameters
    ----------
    start
        The time of the first snapshot. By default it is one interval after the solver's own.
    checkpoint
        A folder that keeps the solver's state, every 100 snapshots and at the end.
    resume
        Go on from that checkpoint, if there is one, until the recording has `snapshots` in all.
    notes
        Describe the run, so that no other can resume from its checkpoint.
    """
    if snapshots < 1:
        raise _core.Error(f"cannot record {snapshots} snapshots.")
    stepper = Stepper(solver, comm)
    first = stepper.time + interval if start is None else start
    if not first > stepper.time:
        raise _core.Error(
            f"the first snapshot is at t = {first}, but the solver is already at {stepper.time}."
        )
    saved = _core.Checkpoint(checkpoint, stepper.comm) if checkpoint else None
    resuming = saved is not None and saved.exists and resume
    if saved and saved.exists and not (resume or overwrite):
        raise _core.Error(
            f"{checkpoint} already exists. Ask to resume from it, or to overwrite it."
        )
    if resume and saved is None:
        raise _core.Error("there is nothing to resume from without a checkpoint.")
    if saved and resuming:
        check_same_run(saved.path, saved.notes, notes)
    recorder = _core.Recorder(
        path,
        stepper.comm,
        interval=interval,
        start=first,
        dtype=dtype,
        overwrite=overwrite,
        resume=resuming,
    )
    if saved and resuming:
        restore(stepper, saved)
    last = first + (snapshots - 1) * interval

    with progress_bar(
        "Recording",
        math.ceil((last - max(stepper.time, first)) / interval),
        progress and stepper.team.is_root,
    ) as advance:

        def after_each() -> None:
            advance(1)
            if saved and (
                recorder.snapshots % CHECKPOINT_EVERY == 1 or recorder.snapshots == snapshots
            ):
                stepper.show_fields(saved)
                saved.save(stepper.time, notes=notes)

        with naming_checkpoint(saved):
            record_until(stepper, recorder, last, after_each)
