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
from podleap.hybrid.driver import LEARN_SNAPSHOTS, Driver, Settings, apply_settings, couple
from podleap.hybrid.host import Host, Solver, naming_checkpoint
from podleap.hybrid.recording import CHECKPOINT_EVERY
from podleap.model import Model
from podleap.outputs import PathLike, check_same_run, owning, prepare_folder, write_json
from podleap.progress import progress_bar
from podleap.runs.results import HybridRun
from podleap.runs.stored import REPORT_FILES, RUN_FILES, RunState, log_path, open_stage

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm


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


def _check_solver(solver: Solver, period: float | None, is_told: bool) -> None:
    if not hasattr(solver, "resume"):
        raise Error("the solver needs a method resume(), which is called after each leap.")
    if period and not (hasattr(solver, "time") or is_told):
        raise Error(
            "the flow is forced in time, so the solver must keep its clock in an attribute `time`, "
            "which is set after each leap."
        )


def _check_fields(
    host: Host, model: PathLike | None, settings: list[Settings], engine: str
) -> None:
    if model is not None:
        couple(host, model, settings, engine)
    host.show_fields(reader := _core.StateReader(host.comm))
    reader.read()


def _state_to_resume(
    checkpoint: _core.Checkpoint, model: PathLike | None, notes: str, until: float
) -> RunState:
    state = RunState(**json.loads(checkpoint.notes))
    check_same_run(checkpoint.path, state.notes, notes)
    if checkpoint.time > until + 1e-9 * abs(until):
        raise Error(f"until is {until}, but {checkpoint.path} is already at {checkpoint.time:g}.")
    if model is not None:
        state.models[:1] = [str(Path(model).absolute())]
    return state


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
    overwrite
        Delete those files of an earlier run, once the arguments are checked. Others stay.
    resume
        Go on from that checkpoint, if there is one and its `notes` are the same.
    on_event
        Called with each event and the Coupler, once the solver has resumed.
    """
    host = Host(solver, comm)
    team, learning = host.team, learn or model is None
    chosen = settings if isinstance(settings, list) else [settings or {}]
    options = dict(fit_options or {})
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
        if resume and output is None:
            raise Error("there is nothing to resume from without an output folder.")
        _check_solver(
            solver, Model(model).period if model else options.get("period"), on_event is not None
        )
        apply_settings(_core.SettingsCheck(), chosen)
        if learning:
            from podleap.fitting.pipeline import check_fit_options

            check_fit_options(options, interval)
        temporary = (
            tempfile.TemporaryDirectory(prefix="podleap-", dir=scratch)
            if output is None and team.is_root
            else None
        )
    folder = team.on_root(lambda: Path(temporary.name if temporary else output or "").absolute())
    with owning(folder, team):
        checkpoint = (
            _core.Checkpoint(folder / "checkpoint", host.comm) if output is not None else None
        )
        earlier = checkpoint if checkpoint and checkpoint.exists else None
        if earlier and not (resume or overwrite):
            raise Error(f"a run already exists in {folder}. Ask to resume it, or to overwrite it.")
        resuming = earlier if resume else None
        if resuming:
            state = _state_to_resume(resuming, model, notes, until)
        else:
            state = RunState(
                notes, host.time, [] if model is None else [str(Path(model).absolute())]
            )
            if overwrite:  # A mistake in the fields must show before anything is deleted.
                _check_fields(host, model, chosen, engine)
            in_the_way = (
                ["summary.json"] if resume else [*RUN_FILES, *(REPORT_FILES if earlier else ())]
            )
            team.on_root(lambda: prepare_folder(folder, overwrite, in_the_way, keep=model))
            if earlier:
                checkpoint = _core.Checkpoint(folder / "checkpoint", host.comm)

        with progress_bar("Hybrid run", until - state.origin, progress and team.is_root) as advance:
            driver = Driver(
                host,
                folder,
                until,
                interval,
                engine,
                chosen,
                learn_snapshots if learning else None,
                options,
                checkpoint,
                checkpoint_every,
                on_event,
                state,
                advance,
            )
            coupler = driver.restore(resuming) if resuming else None
            if model is None and not resuming:
                driver.begin_lesson()
            with naming_checkpoint(checkpoint):
                driver.run(coupler)

        with team.together():
            stages = [
                open_stage(
                    Model(folder / name, keep=(temporary, model)),
                    log_path(folder, number),
                    learnt=state.is_learnt(number),
                )
                for number, name in enumerate(state.models, 1)
            ]
        tally, seconds = driver.tally, team.gather(state.seconds)[0]
        run = HybridRun(
            tally.layout, stages, tally.counts[0], tally.whole(), host.time, seconds, state.computed
        )
        team.on_root(lambda: write_json(folder / "summary.json", run.summary))
        return run
