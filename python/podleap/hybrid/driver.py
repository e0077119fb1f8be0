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
from podleap.fields import Passenger, Polymer, as_bindings
from podleap.hybrid.host import Host
from podleap.hybrid.overwriting import jump, restore, samples_of
from podleap.hybrid.passengers import LeapFields
from podleap.hybrid.recording import record_until
from podleap.hybrid.tally import Tally
from podleap.outputs import PathLike
from podleap.progress import Advance
from podleap.runs.stored import RunState, log_path

LEARN_SNAPSHOTS = 1000
LEARN_SPLIT = (0.75, 0.25, 0.0)
UNCHANGED = "the bound fields have not changed"

Settings = Mapping[str, Any] | PathLike


def apply_settings(target: _core.Coupler | _core.SettingsCheck, settings: list[Settings]) -> None:
    for source in settings:
        if isinstance(source, Mapping):
            for key, value in source.items():
                target.set(key, value)
        else:
            target.load_settings(source)


def couple(host: Host, model: PathLike, settings: list[Settings], engine: str) -> _core.Coupler:
    """Collective. Raises whatever is wrong with the model, the fields or the settings."""
    coupler = _core.Coupler(model, host.comm, engine)
    fields = as_bindings(host.solver.fields())
    has_polymer = any(isinstance(one, Polymer) for one in fields)
    coupler.set("host_has_polymer", any(host.team.gather(has_polymer)))
    own = [one.name for one in fields if isinstance(one, Passenger)]
    passengers = sorted({name for names in host.team.gather(own) for name in names})
    if passengers and not hasattr(host.solver, "advance_passengers"):
        raise Error(
            f'"{passengers[0]}" is a Passenger, so the solver needs a method '
            "advance_passengers(start, end, fields_at)."
        )
    coupler.set("passengers", passengers)
    apply_settings(coupler, settings)
    host.show_fields(coupler)
    coupler.check()
    return coupler


@dataclass
class Driver:
    host: Host
    folder: Path
    until: float
    interval: float
    engine: str
    settings: list[Settings]
    lesson_length: int | None
    fit_options: dict[str, Any]
    checkpoint: _core.Checkpoint | None
    checkpoint_every: int
    on_event: Callable[[_core.Event, _core.Coupler], None] | None
    state: RunState
    advance: Advance

    def __post_init__(self) -> None:
        self.tally = Tally(self.host)
        self._clock = time.perf_counter()
        if self.checkpoint:
            self.tally.bind_to(self.checkpoint)

    def book_time(self) -> None:
        now, seconds = time.perf_counter(), self.state.seconds
        seconds["wall"] += now - self._clock
        seconds["solver"] += self.host.solver_seconds
        if self.state.recording_since is not None:
            seconds["learning"] += now - self._clock
        self._clock, self.host.solver_seconds = now, 0

    def save(self, coupler: _core.Coupler | None) -> None:
        self.book_time()
        if self.checkpoint:
            self.state.counts = self.tally.counts
            self.host.show_fields(self.checkpoint)
            self.checkpoint.save(self.host.time, coupler, json.dumps(asdict(self.state)))

    def restore(self, checkpoint: _core.Checkpoint) -> _core.Coupler | None:
        self.tally.counts = self.state.counts
        coupler = self.open_coupler() if self.state.recording_since is None else None
        restore(self.host, checkpoint, coupler)
        self.advance(self.host.time - self.state.origin)
        return coupler

    @property
    def log(self) -> Path:
        return log_path(self.folder, len(self.state.models))

    def open_coupler(self) -> _core.Coupler:
        own = {"start": self.state.origin, "log": self.log}
        return couple(
            self.host, self.folder / self.state.models[-1], [*self.settings, own], self.engine
        )

    def take_sample(self, coupler: _core.Coupler) -> _core.Event:
        host, tally, on_probation = self.host, self.tally, coupler.on_probation
        fields = host.show_fields(coupler, tally.reader)
        try:
            tally.add(tally.reader.read(), pending=on_probation)
        except Error:
            if not on_probation:  # Otherwise the Coupler sees the same, and rolls back.
                raise
        before = samples_of(fields)
        event = coupler.advance(host.time, self.until)
        if event.kind in ("commit", "rollback"):
            tally.end_probation(keep=event.kind == "commit")
        carry_along = getattr(host.solver, "advance_passengers", None)
        if carry_along and event.kind == "leap" and not event.replay:
            with host.team.together():
                carry_along(event.start, event.time, LeapFields(coupler, fields))
        if event.kind == "rollback":
            host.jump_to(event.time)
        elif event.overwritten:
            jump(host, event.time, fields, before)
        if self.on_event:
            with host.team.together():
                self.on_event(event, coupler)
        self.advance(event.time - event.start + self.interval)
        return event

    def count_sample(self, coupler: _core.Coupler | None) -> None:
        self.state.computed += 1
        if self.state.computed % self.checkpoint_every == 0:
            self.save(coupler)

    def leap_along(self, coupler: _core.Coupler) -> None:
        """To the end, or until a new model is needed and could still pay."""
        while self.host.step_to_sample(coupler, self.until):
            event = self.take_sample(coupler)
            left = (self.until - self.host.time) / self.interval
            if (
                self.lesson_length
                and not (event.trusted or event.on_probation)
                and not event.reason.startswith(UNCHANGED)
                and left > 1.1 * self.lesson_length
            ):
                self.state.computed += 1
                self.begin_lesson()
                return
            self.count_sample(coupler)
        self.save(coupler)

    def begin_lesson(self) -> None:
        self.book_time()
        self.state.lessons += 1
        self.state.recording_since = self.host.time
        self.save(None)

    def learn(self, since: float, snapshots: int) -> bool:
        """False if the run ends first. If the flow has become steady, it begins a new lesson."""
        from podleap.fitting import fit

        host, number = self.host, self.state.lessons
        recording, model = self.folder / f"learnt/recording-{number}", f"learnt/model-{number}"
        recorder = _core.Recorder(
            recording,
            host.comm,
            interval=self.interval,
            start=since + self.interval,
            resume=True,
            overwrite=True,
        )

        previous = np.zeros(0, np.float32)

        def after_each() -> None:
            nonlocal previous
            host.show_fields(self.tally.reader)
            snapshot = self.tally.reader.read()
            self.tally.add(snapshot, pending=False)
            stored = snapshot.astype(np.float32)
            self.state.steady = all(host.team.gather(np.array_equal(stored, previous)))
            previous = stored
            self.advance(self.interval)
            self.count_sample(None)

        last = since + snapshots * self.interval
        record_until(host, recorder, min(last, self.until), after_each)
        self.save(None)
        if last > self.until - self.interval / 2:
            return False
        if self.state.steady:
            self.begin_lesson()
            host.team.on_root(lambda: shutil.rmtree(recording))
            return True
        options: dict[str, Any] = {
            "split": LEARN_SPLIT,
            "progress": False,
            "workspace": self.folder / f"learnt/training-{number}",
        } | self.fit_options
        fit(recording, output=self.folder / model, overwrite=True, comm=host.comm, **options)
        self.book_time()
        self.state.models.append(model)
        self.state.recording_since = None
        return True

    def run(self, coupler: _core.Coupler | None) -> None:
        while True:
            while (since := self.state.recording_since) is not None:
                if not self.learn(since, self.lesson_length or LEARN_SNAPSHOTS):
                    return
            if coupler is None:
                coupler = self.open_coupler()
                # Left by a run that was killed before its first checkpoint with this model.
                self.host.team.on_root(lambda: self.log.write_text(""))
            self.leap_along(coupler)
            if self.state.recording_since is None:
                return
            coupler = None
