"""The loop of a hybrid run."""

from __future__ import annotations

import json
import shutil
import time
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from podleap import _core
from podleap._core import Error
from podleap.driving.overwriting import jump, restore, samples_of
from podleap.driving.passengers import LeapFields
from podleap.driving.recording import record_until
from podleap.driving.stepper import Stepper
from podleap.fields import Passenger, Polymer, as_bindings
from podleap.outputs import PathLike
from podleap.progress import Advance
from podleap.results.stored import RunState, log_path
from podleap.snapshots import open_snapshots

LEARN_SNAPSHOTS = 1000
LEARN_SPLIT = (0.75, 0.25, 0.0)

Settings = Mapping[str, Any] | PathLike


def couple(
    stepper: Stepper, model: PathLike | None, settings: list[Settings], engine: str
) -> _core.Coupler:
    """Collective. Raises whatever is wrong with the model, the fields or the settings."""
    coupler = _core.Coupler(model, stepper.comm, engine)
    fields = as_bindings(stepper.solver.fields())
    has_polymer = any(isinstance(one, Polymer) for one in fields)
    coupler.set("host_has_polymer", any(stepper.team.gather(has_polymer)))
    own = [one.name for one in fields if isinstance(one, Passenger)]
    passengers = sorted({name for names in stepper.team.gather(own) for name in names})
    if passengers and not hasattr(stepper.solver, "advance_passengers"):
        raise Error(
            f'"{passengers[0]}" is a Passenger, so the solver needs a method '
            "advance_passengers(start, end, fields_at)."
        )
    coupler.set("passengers", passengers)
    for source in settings:
        if isinstance(source, Mapping):
            for key, value in source.items():
                coupler.set(key, value)
        else:
            coupler.load_settings(source)
    stepper.show_fields(coupler)
    coupler.check()
    return coupler


@dataclass
class Driver:
    stepper: Stepper
    coupler: _core.Coupler
    folder: Path
    until: float
    engine: str
    lesson_length: int | None
    fit_options: dict[str, Any]
    checkpoint: _core.Checkpoint | None
    checkpoint_every: int
    on_event: Callable[[_core.Event, _core.Coupler], None] | None
    state: RunState
    advance: Advance

    def __post_init__(self) -> None:
        self.interval = self.coupler.interval
        self._clock = time.perf_counter()
        self.coupler._keep_moments()
        self.coupler.set("start", self.state.origin)

    def book_time(self) -> None:
        now, seconds = time.perf_counter(), self.state.seconds
        seconds["wall"] += now - self._clock
        seconds["solver"] += self.stepper.solver_seconds
        if self.state.recording_since is not None:
            seconds["learning"] += now - self._clock
        self._clock, self.stepper.solver_seconds = now, 0

    def save(self) -> None:
        self.book_time()
        if self.checkpoint:
            self.stepper.show_fields(self.checkpoint)
            self.checkpoint.save(self.stepper.time, self.coupler, json.dumps(asdict(self.state)))

    def restore(self, checkpoint: _core.Checkpoint) -> None:
        learnt = self.state.models and self.state.is_learnt(len(self.state.models))
        if self.state.recording_since is not None:
            self.coupler.use_model(None)
        elif learnt:
            self.coupler.use_model(self.folder / self.state.models[-1], self.engine)
        restore(self.stepper, checkpoint, self.coupler)
        self.advance(self.stepper.time - self.state.origin)

    def take_sample(self) -> _core.Event:
        stepper, coupler = self.stepper, self.coupler
        fields = stepper.show_fields(coupler)
        before = samples_of(fields)
        event = coupler.advance(stepper.time, self.until)
        carry_along = getattr(stepper.solver, "advance_passengers", None)
        if carry_along and event.kind == "leap" and not event.replay:
            with stepper.team.together():
                carry_along(event.start, event.time, LeapFields(coupler, fields))
        if event.kind == "rollback":
            stepper.jump_to(event.time)
        elif event.overwritten:
            jump(stepper, event.time, fields, before)
        if self.on_event:
            with stepper.team.together():
                self.on_event(event, coupler)
        self.advance(event.time - event.start + self.interval)
        return event

    def count_sample(self) -> None:
        self.state.computed += 1
        if self.state.computed % self.checkpoint_every == 0:
            self.save()

    def leap_along(self) -> None:
        """To the end, or until a new model is needed and could still pay."""
        self.coupler.set("log", log_path(self.folder, len(self.state.models)))
        while self.stepper.step_to_sample(self.coupler, self.until):
            event = self.take_sample()
            left = (self.until - self.stepper.time) / self.interval
            lost = not (event.trusted or event.on_probation or event.code == "unchanged")
            if self.lesson_length and lost and left > 1.1 * self.lesson_length:
                self.state.computed += 1
                return self.begin_lesson()
            self.count_sample()
        self.save()

    def begin_lesson(self) -> None:
        self.book_time()
        self.state.lessons += 1
        self.state.recording_since = self.stepper.time
        self.coupler.use_model(None)
        self.coupler.set("log", "")
        self.save()

    def learn(self, since: float, snapshots: int) -> bool:
        """False if the run ends first. If the flow has become steady, it begins a new lesson."""
        from podleap.fitting import fit

        stepper, number = self.stepper, self.state.lessons
        recording, model = self.folder / f"learnt/recording-{number}", f"learnt/model-{number}"
        first, last = since + self.interval, since + snapshots * self.interval
        recorder = _core.Recorder(
            recording,
            stepper.comm,
            interval=self.interval,
            start=first,
            resume=True,
            overwrite=True,
        )

        def after_each() -> None:
            self.coupler.due(stepper.time)
            self.take_sample()
            self.count_sample()

        self.coupler.limit_step(stepper.time, self.interval)
        record_until(stepper, recorder, min(last, self.until), after_each)
        self.save()
        if last > self.until - self.interval / 2:
            return False
        if stepper.team.on_root(
            lambda: np.array_equal(*open_snapshots(recording).read(slice(-2, None)))
        ):
            self.begin_lesson()
            stepper.team.on_root(lambda: shutil.rmtree(recording))
            return True
        options: dict[str, Any] = {
            "split": LEARN_SPLIT,
            "progress": False,
            "workspace": self.folder / f"learnt/training-{number}",
        } | self.fit_options
        fit(recording, output=self.folder / model, overwrite=True, comm=stepper.comm, **options)
        self.coupler.use_model(self.folder / model, self.engine)
        self.book_time()
        self.state.models.append(model)
        self.state.recording_since = None
        # Left by a run that was killed before its first checkpoint with this model.
        stepper.team.on_root(lambda: log_path(self.folder, len(self.state.models)).write_text(""))
        return True

    def run(self) -> None:
        while True:
            while (since := self.state.recording_since) is not None:
                if not self.learn(since, self.lesson_length or LEARN_SNAPSHOTS):
                    return
            self.leap_along()
            if self.state.recording_since is None:
                return
