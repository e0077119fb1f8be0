"""Sets a hybrid run up, and collects its results."""

from __future__ import annotations

import json
import math
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from podleap import _core
from podleap._core import Error
from podleap.driving.coupling import OnEvent, Settings, as_list, couple
from podleap.driving.driver import Driver
from podleap.driving.recording import CHECKPOINT_EVERY
from podleap.driving.stepper import Solver, Stepper, naming_checkpoint
from podleap.layout import FieldLayout, Layout
from podleap.metrics.moments import Moments
from podleap.model import Model
from podleap.outputs import PathLike, check_same_run, owning, prepare_folder, write_json
from podleap.parallel import Team
from podleap.progress import progress_bar
from podleap.results.run import HybridRun
from podleap.results.stored import (
    REPORT_FILES,
    RUN_FILES,
    RunState,
    StoredMoments,
    log_path,
    open_stage,
)

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm


MOST_GATHERED = 1 << 25


def _check_clock(solver: Solver, period: float | None, is_told: bool) -> None:
    if period and not (hasattr(solver, "time") or is_told):
        raise Error(
            "the flow is forced in time, so the solver must keep its clock in an attribute `time`, "
            "which is set after each leap."
        )


def _split_options(
    options: Mapping[str, Any], interval: float | None
) -> tuple[dict[str, Any], dict[str, Any] | None]:
    """Those that are the Coupler's settings, and any that call for another forecaster."""
    given = {key: value for key, value in options.items() if value is not None}
    own: dict[str, Any] = {
        key: given[key] for key in ("modes", "period", "tolerance") if key in given
    }
    if given.keys() <= {*own, "seed", "progress"}:
        return own, None
    from podleap.fitting.pipeline import check_refit_options

    given.pop("modes", None)
    check_refit_options(given, interval or 1)
    return own, given


def _solver_moments(
    coupler: _core.Coupler, team: Team, checkpoint: _core.Checkpoint | None
) -> tuple[Layout, int, Callable[[FieldLayout, slice], Moments]]:
    """Collective. Every rank gets all points, unless they are too many and have to stay on disk."""
    fields, count, indices, *mine = coupler._moments()
    layout = Layout.from_manifest(json.loads(fields))

    def refuse(field: FieldLayout, points: slice) -> Moments:
        raise Error(
            f"the flow has {layout.size} values, too many for each rank to hold their statistics. "
            "Give the run an output folder, which keeps them."
        )

    if team.size > 1 and layout.size > MOST_GATHERED:
        return layout, count, StoredMoments(Path(checkpoint.path), team) if checkpoint else refuse
    everywhere = np.zeros((2, layout.size))
    everywhere[:, indices] = mine
    whole = team.sum(everywhere)

    def gathered(field: FieldLayout, points: slice) -> Moments:
        return Moments(count, *whole[:, layout[field.name].in_vector(points)])

    return layout, count, gathered


def _state_to_resume(
    checkpoint: _core.Checkpoint, model: PathLike | None, notes: str, until: float
) -> RunState:
    state = RunState.from_notes(checkpoint.notes)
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
    learn_snapshots: int | None = None,
    fit_options: Mapping[str, Any] | None = None,
    output: PathLike | None = None,
    scratch: PathLike | None = None,
    overwrite: bool = False,
    resume: bool = False,
    checkpoint_every: int = CHECKPOINT_EVERY,
    notes: str = "",
    on_event: OnEvent | None = None,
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
        Also learn a new model whenever the one given stops being trusted.
    interval, learn_snapshots
        The time between samples, and the most to learn from; 1000 by default.
    fit_options
        Those of `fit`, to give each learnt model another forecaster than the linear one.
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
    stepper = Stepper(solver, comm)
    team, learning = stepper.team, learn or model is None
    if model is None and interval is None:
        raise Error("without a model, give the interval at which to sample the flow.")
    own, options = _split_options(fit_options or {}, interval)
    arguments = {
        "interval": interval,
        "learn_snapshots": learn_snapshots,
        "learn": learning or None,
    }
    own |= {key: value for key, value in arguments.items() if value is not None}
    coupler = couple(stepper, model, [*as_list(settings), own], engine)
    if coupler._seeks_steady_state:
        raise Error('the aim "steady" leaves no history of the flow. Call settle for it.')
    with team.together():
        given = None if model is None else model if isinstance(model, Model) else Model(model)
        if not stepper.time < until < math.inf or checkpoint_every < 1:
            raise Error(
                f"until is {until}, but must lie after the solver's time {stepper.time}, and "
                "counts must be positive."
            )
        if resume and output is None:
            raise Error("there is nothing to resume from without an output folder.")
        _check_clock(solver, given.period if given else own.get("period"), bool(on_event))
        temporary = (
            tempfile.TemporaryDirectory(prefix="podleap-", dir=scratch)
            if output is None and team.is_root
            else None
        )
    folder = team.on_root(lambda: Path(temporary.name if temporary else output or "").absolute())
    with owning(folder, team):
        checkpoint = (
            _core.Checkpoint(folder / "checkpoint", stepper.comm) if output is not None else None
        )
        earlier = checkpoint if checkpoint and checkpoint.exists else None
        if earlier and not (resume or overwrite):
            raise Error(f"a run already exists in {folder}. Ask to resume it, or to overwrite it.")
        resuming = earlier if resume else None
        if resuming:
            state = _state_to_resume(resuming, model, notes, until)
        else:
            models = [] if model is None else [str(Path(model).absolute())]
            state = RunState(notes, stepper.time, models, None if models else stepper.time)
            in_the_way = (
                ["summary.json"] if resume else [*RUN_FILES, *(REPORT_FILES if earlier else ())]
            )
            team.on_root(lambda: prepare_folder(folder, overwrite, in_the_way, keep=model))
            if earlier:
                checkpoint = _core.Checkpoint(folder / "checkpoint", stepper.comm)

        with progress_bar("Hybrid run", until - state.origin, progress and team.is_root) as advance:
            driver = Driver(
                stepper,
                coupler,
                folder,
                until,
                engine,
                options,
                checkpoint,
                checkpoint_every,
                on_event,
                state,
                advance,
            )
            if resuming:
                driver.restore(resuming)
            with naming_checkpoint(checkpoint):
                driver.run()

        with team.together():
            stages = [
                open_stage(
                    given if given and number == 1 else Model(folder / name, keep=temporary),
                    log_path(folder, number),
                    learnt=state.is_learnt(number),
                )
                for number, name in enumerate(state.models, 1)
            ]
        layout, count, moments = _solver_moments(coupler, team, checkpoint)
        seconds = team.gather(state.seconds)[0]
        run = HybridRun(
            layout, stages, count, moments, stepper.time, seconds, state.computed, state.last_reason
        )
        team.on_root(lambda: write_json(folder / "summary.json", run.summary))
        return run
