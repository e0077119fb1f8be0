"""The loop of a hybrid run."""

from __future__ import annotations

import itertools
import json
import time
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from podleap import _core
from podleap.driving.coupling import OnEvent, take_sample
from podleap.driving.overwriting import restore
from podleap.driving.stepper import Stepper
from podleap.progress import Advance
from podleap.results.stored import RunState, log_path


@dataclass
class Driver:
    """The Coupler learns by itself. This keeps each model that it learns, with a log of its own."""

    stepper: Stepper
    coupler: _core.Coupler
    folder: Path
    until: float
    engine: str
    fit_options: dict[str, Any] | None
    """If given, each learnt model gets another forecaster from `fit`."""
    checkpoint: _core.Checkpoint | None
    checkpoint_every: int
    on_event: OnEvent | None
    state: RunState
    advance: Advance

    def __post_init__(self) -> None:
        self._clock = time.perf_counter()
        self.coupler._keep_moments()
        self.coupler.set("start", self.state.origin)
        self.choose_log()

    @property
    def is_learning(self) -> bool:
        return self.state.recording_since is not None

    def choose_log(self) -> None:
        number = len(self.state.models)
        self.coupler.set("log", "" if self.is_learning else log_path(self.folder, number))

    def book_time(self) -> None:
        now, seconds = time.perf_counter(), self.state.seconds
        seconds["wall"] += now - self._clock
        seconds["solver"] += self.stepper.solver_seconds
        seconds["learning"] += (now - self._clock) * self.is_learning
        self._clock, self.stepper.solver_seconds = now, 0

    def save(self) -> None:
        self.book_time()
        if self.checkpoint:
            self.stepper.show_fields(self.checkpoint, self.coupler)
            self.checkpoint.save(self.stepper.time, self.coupler, json.dumps(asdict(self.state)))

    def restore(self, checkpoint: _core.Checkpoint) -> None:
        if self.is_learning:
            self.coupler.use_model(None)
        elif self.state.is_learnt(len(self.state.models)):
            self.coupler.use_model(self.folder / self.state.models[-1], self.engine)
        restore(self.stepper, checkpoint, self.coupler)
        self.advance(self.stepper.time - self.state.origin)

    def keep_model(self) -> None:
        numbers = (n for n in itertools.count(1) if f"learnt/model-{n}" not in self.state.models)
        name = f"learnt/model-{(number := next(numbers))}"
        path = self.folder / name
        self.coupler.save_model(path, overwrite=True)
        if self.fit_options is not None:
            from podleap.fitting import fit

            options: dict[str, Any] = {
                "progress": False,
                "workspace": path.with_name(f"training-{number}"),
            }
            fit(
                path,
                output=path,
                overwrite=True,
                comm=self.stepper.comm,
                **options | self.fit_options,
            )
        # A checkpoint then names the model, and need not hold it.
        self.coupler.use_model(path, self.engine)
        self.state.models.append(name)
        # Left by a run that was killed before its first checkpoint with this model.
        log = log_path(self.folder, len(self.state.models))
        self.stepper.team.on_root(lambda: log.write_text(""))

    def run(self) -> None:
        stepper, coupler = self.stepper, self.coupler
        while stepper.step_to_sample(coupler, self.until):
            event = take_sample(stepper, coupler, self.until, self.on_event)
            self.advance(event.time - event.start + coupler.interval)
            if self.is_learning == (coupler.modes > 0):
                if self.is_learning:
                    self.keep_model()
                self.book_time()
                self.state.recording_since = None if self.is_learning else stepper.time
                self.choose_log()
            self.state.computed += 1
            self.state.last_reason = event.reason
            if self.state.computed % self.checkpoint_every == 0:
                self.save()
        self.save()
