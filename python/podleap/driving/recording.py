"""Records training snapshots from a solver that is written in Python."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from podleap import _core
from podleap.driving.overwriting import restore
from podleap.driving.stepper import Solver, Stepper, naming_checkpoint
from podleap.outputs import PathLike, check_same_run
from podleap.progress import progress_bar

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm

CHECKPOINT_EVERY = 100


def open_checkpoint(
    path: PathLike | None, stepper: Stepper, overwrite: bool, resume: bool
) -> _core.Checkpoint | None:
    """Collective. Raises if one is there, and the caller has not said what to do with it."""
    if resume and not path:
        raise _core.Error("there is nothing to resume from without a checkpoint.")
    saved = _core.Checkpoint(path, stepper.comm) if path else None
    if saved and saved.exists and not (resume or overwrite):
        raise _core.Error(f"{path} already exists. Ask to resume from it, or to overwrite it.")
    return saved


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
    saved = open_checkpoint(checkpoint, stepper, overwrite, resume)
    resuming = saved is not None and saved.exists and resume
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

    total = math.ceil((last - max(stepper.time, first)) / interval)
    shown = progress and stepper.team.is_root
    stepper.show_coordinates(recorder)
    with progress_bar("Recording", total, shown) as advance, naming_checkpoint(saved):
        while stepper.step_to_sample(recorder, last):
            stepper.show_fields(recorder)
            recorder.record(stepper.time)
            advance(1)
            count = recorder.snapshots
            if saved and (count % CHECKPOINT_EVERY == 1 or count == snapshots):
                stepper.show_fields(saved)
                saved.save(stepper.time, notes=notes)
