"""Sets a hybrid run up, and collects its results."""

from __future__ import annotations

import json
import math
import os
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from podleap import _core
from podleap._core import Error
from podleap.hybrid.driver import LEARN_SNAPSHOTS, Driver, Progress, Settings
from podleap.hybrid.host import Host, Solver, naming_checkpoint
from podleap.hybrid.log import read_log
from podleap.hybrid.recording import CHECKPOINT_EVERY
from podleap.hybrid.results import HybridRun, Stage
from podleap.model import Model
from podleap.outputs import PathLike, prepare_folder, write_json
from podleap.progress import progress_bar

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm

RESULTS = ("summary.json", "checkpoint", "log-[0-9]*.jsonl", "learnt")


def _interval_of(model: PathLike | None, interval: float | None) -> float:
    if model is not None:
        own = Model(model).interval
        if interval and own and not math.isclose(interval, own, rel_tol=1e-6):
            raise Error(
                f"the interval is {interval}, but model {os.fspath(model)} was fitted at {own}."
            )
        return own or 1.0  # Without one, the Coupler refuses the model and says why.
    if interval is None:
        raise Error("without a model, give the interval at which to record snapshots.")
    return interval


def run_hybrid(
    solver: Solver,
    model: PathLike | None,
    until: float,
    *,
    settings: Settings | list[Settings] | None = None,
    engine: str = "auto",
    learn: bool = False,
    interval: float | None = None,
    learn_snapshots: int = LEARN_SNAPSHOTS,
    fit_options: Mapping[str, Any] | None = None,
    output: PathLike | None = None,
    scratch: PathLike | None = None,
    overwrite: bool = False,
    resume: bool = False,
    checkpoint_every: int = CHECKPOINT_EVERY,
    notes: str = "",
    on_event: Callable[[_core.Event, _core.Coupler], None] | None = None,
    comm: Intracomm | None = None,
    progress: bool = True,
) -> HybridRun:
    """Run a solver to the time `until`, leaping where the model can be trusted. Collective.

    Parameters
    ----------
    solver
        Has `fields()`, `stable_dt()`, `step(dt)` and `resume()`; docs/hybrid.md says more.
    model
        None to begin by learning one.
    settings
        The Coupler's: a mapping, a JSON file, or a list of them.
    learn
        Whenever the model stops being trusted, record `learn_snapshots` every `interval` and fit a
        new one with `fit_options`.
    output
        A folder for the log, the summary, learnt models, and a checkpoint every `checkpoint_every`
        snapshots of the solver. Without it a temporary folder is made in `scratch`, which all
        ranks must see.
    resume
        Go on from that checkpoint, if there is one and its `notes` are the same.
    on_event
        Called with each event and the Coupler, once the solver has resumed.
    """
    host = Host(solver, comm)
    team = host.team
    with team.together():
        interval = _interval_of(model, interval)
        if not host.time < until < math.inf or min(checkpoint_every, learn_snapshots) < 1:
            raise Error(
                f"until is {until}, but must lie after the solver's time {host.time}, and counts "
                "must be positive."
            )
        if model is None and until - host.time <= learn_snapshots * interval:
            raise Error(
                f"the run ends before {learn_snapshots} snapshots can be recorded to learn from. "
                "Lengthen it, or learn from fewer."
            )
        temporary = (
            tempfile.TemporaryDirectory(prefix="podleap-", dir=scratch)
            if output is None and team.is_root
            else None
        )
    folder = team.on_root(lambda: Path(temporary.name if temporary else output or "").absolute())
    resuming = resume and team.on_root(lambda: _core.Checkpoint(folder / "checkpoint").exists)
    if not resuming:
        team.on_root(
            lambda: prepare_folder(
                folder, overwrite, RESULTS if not resume else ("summary.json",), keep=model
            )
        )
    checkpoint = _core.Checkpoint(folder / "checkpoint", host.comm) if output is not None else None

    state = Progress(notes, host.time, [] if model is None else [str(Path(model).absolute())])
    if checkpoint and resuming:
        state = Progress(**json.loads(checkpoint.notes))
        if state.notes != notes:
            raise Error(
                f"{folder} belongs to another case or seed, so this run cannot resume from it."
            )
        if model is not None:
            state.models[0] = str(Path(model).absolute())
    with progress_bar("Hybrid run", until - state.origin, progress and team.is_root) as advance:
        driver = Driver(
            host,
            folder,
            until,
            interval,
            engine,
            settings if isinstance(settings, list) else [settings or {}],
            learn_snapshots if learn or model is None else None,
            dict(fit_options or {}),
            checkpoint,
            checkpoint_every,
            on_event,
            state,
            advance,
        )
        coupler = driver.restore(checkpoint) if checkpoint and resuming else None
        if model is None and not resuming:
            driver.begin_lesson()
        with naming_checkpoint(checkpoint):
            driver.run(coupler)

    with team.together():
        stages = [
            Stage(Model(folder / name, keep=(temporary, model)), read_log(driver.log_path(number)))
            for number, name in enumerate(state.models, 1)
        ]
    run = HybridRun(
        driver.tally.layout,
        stages,
        driver.tally.counts[0],
        driver.tally.whole(),
        host.time,
        team.gather(state.seconds)[0],
        state.computed,
    )
    team.on_root(lambda: write_json(folder / "summary.json", run.summary))
    return run
