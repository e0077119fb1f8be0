"""A hybrid run on disk: the folder of `run_hybrid`, or any Coupler's log."""

from __future__ import annotations

import json
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING

from podleap import _core
from podleap._core import Error
from podleap.layout import FieldLayout, Layout
from podleap.metrics.moments import ModalMoments, Moments
from podleap.model import Model
from podleap.outputs import PathLike
from podleap.parallel import Team
from podleap.results.log import read_log
from podleap.results.run import HybridRun, Stage

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm

RUN_FILES = (
    "checkpoint",
    "summary.json",
    "log-[0-9]*.jsonl",
    "learnt/recording-[0-9]*",
    "learnt/model-[0-9]*",
    "learnt/training-[0-9]*/*.checkpoint",
)
REPORT_FILES = ("report.html", "statistics.h5", "figures/overview.png", "figures/likeness.png")


@dataclass
class RunState:
    """What a checkpoint must keep beside the fields and the Coupler."""

    notes: str
    origin: float
    models: list[str]
    recording_since: float | None = None
    """When the Coupler began to learn, while it has no model."""
    computed: int = 0
    last_reason: str = ""
    seconds: dict[str, float] = field(
        default_factory=lambda: {"wall": 0, "solver": 0, "learning": 0}
    )

    @classmethod
    def from_notes(cls, notes: str) -> RunState:
        stored = json.loads(notes)
        return cls(**{one.name: stored[one.name] for one in fields(cls) if one.name in stored})

    def is_learnt(self, stage: int) -> bool:
        """Learnt models lie inside the run's folder, and are named from there."""
        return not Path(self.models[stage - 1]).is_absolute()


def log_path(folder: Path, stage: int) -> Path:
    return folder / f"log-{stage}.jsonl"


def open_stage(
    model: Model, path: Path, length: int | None = None, *, learnt: bool = False
) -> Stage:
    log = read_log(path, length, model.basis)
    if log.foreign and not log.events:
        raise Error(
            f"{path} was written with another model than the one now at {model.path}. "
            "Name the model that the run used."
        )
    if log.coefficients.size and log.coefficients.shape[1] != model.modes:
        raise Error(
            f"{path} has {log.coefficients.shape[1]} modes, so {model.path} is not its model."
        )
    return Stage(model, log, learnt)


def _from_log(path: Path, model: PathLike | None) -> HybridRun:
    if model is None:
        raise Error(f"{path} holds only coefficients, so name its model as well.")
    stage = open_stage(Model(model), path)
    log = stage.log
    if not len(log.times):
        raise Error(f"{path} holds no event.")
    computed, count = ModalMoments(stage.model, [log.coefficients[~log.rom]]), int(sum(~log.rom))
    return HybridRun(
        stage.model.layout,
        [stage],
        count,
        lambda field, points: computed(field, points)[0],
        float(log.times[-1]),
        None,
        count,
    )


class StoredMoments:
    """Those of the solver's snapshots, from a checkpoint. Opening it is collective."""

    def __init__(self, path: Path, team: Team) -> None:
        with team.together():
            self._folder = _core.Folder(path)
            self.count, self._rows = _core.CheckpointContents(path).moment_rows()
            for array, row, _ in self._rows:
                # The file stays open, since a run that goes on replaces its checkpoint.
                self._folder.keep_open(array)
                self._folder.read_block(array, [row], 0, 1)
        for array, row, _ in self._rows:
            self._folder.verify_rows(array, [row], team.comm)

    def __call__(self, field: FieldLayout, points: slice) -> Moments:
        size = points.stop - points.start
        if not self.count:
            return Moments.empty(size)
        mean, variance = (
            self._folder.read_block(array, [row], columns[field.name] + points.start, size)[0]
            for array, row, columns in self._rows
        )
        return Moments(self.count, mean, variance)


def load_run(
    path: PathLike, model: PathLike | None = None, *, comm: Intracomm | None = None
) -> HybridRun:
    """Open the folder of a hybrid run as of its last checkpoint, or a Coupler's log.

    Parameters
    ----------
    model
        That of a log. For a folder, where the model that it began with has moved to.
    comm
        Ranks that call this together, and share the verification.
    """
    folder, team = Path(path), Team(comm)
    with team.together():
        if not folder.is_dir():
            return _from_log(folder, model)
        if not (folder / "checkpoint").exists():
            raise Error(f"{folder} has no checkpoint yet. Name its log and its model instead.")
        checkpoint = _core.CheckpointContents(folder / "checkpoint")
        state = RunState.from_notes(checkpoint.notes)
        stages = _stages(folder, model, state, checkpoint.log_length)
    dns = StoredMoments(folder / "checkpoint", team)
    bound = Layout.from_manifest(json.loads(checkpoint.layout))
    return HybridRun(
        bound,
        stages,
        dns.count,
        dns,
        checkpoint.time,
        state.seconds,
        state.computed,
        state.last_reason,
    )


def _stages(
    folder: Path, model: PathLike | None, state: RunState, log_length: int | None
) -> list[Stage]:
    if not state.models:
        raise Error(f"{folder} has not learnt its first model yet.")
    models = [folder / name for name in state.models]
    if model is not None:
        models[0] = Path(model)
    elif not models[0].exists():
        raise Error(f"the model of {folder} is no longer at {models[0]}. Name it as well.")
    lengths = {len(models): (log_length or 0) if state.recording_since is None else None}
    return [
        open_stage(
            Model(place),
            log_path(folder, number),
            lengths.get(number),
            learnt=state.is_learnt(number),
        )
        for number, place in enumerate(models, 1)
    ]
