"""The loop of a hybrid run."""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from podleap import _core
from podleap._core import Error
from podleap.fields import Polymer, as_bindings
from podleap.hybrid.host import Host
from podleap.hybrid.recording import record_until
from podleap.hybrid.tally import Tally
from podleap.outputs import PathLike
from podleap.progress import Advance
from podleap.runs.stored import RunState, log_path

LEARN_SNAPSHOTS = 1000
LEARN_SPLIT = (0.75, 0.25, 0.0)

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
    has_polymer = any(isinstance(one, Polymer) for one in as_bindings(host.solver.fields()))
    coupler.set("host_has_polymer", any(host.team.gather(has_polymer)))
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
        self.host.show_fields(checkpoint)
        self.host.jump_to(checkpoint.restore(coupler), from_checkpoint=True)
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
        host.show_fields(coupler, tally.reader)
        try:
            tally.add(tally.reader.read(), pending=on_probation)
        except Error:
            if not on_probation:  # Otherwise the Coupler sees the same, and rolls back.
                raise
        event = coupler.advance(host.time, self.until)
        if event.kind in ("commit", "rollback"):
            tally.end_probation(keep=event.kind == "commit")
        if event.overwritten:
            host.jump_to(event.time)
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

    def learn(self, since: float, snapshots: int) -> None:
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

        def after_each() -> None:
            host.show_fields(self.tally.reader)
            self.tally.add(self.tally.reader.read(), pending=False)
            self.advance(self.interval)
            self.count_sample(None)

        record_until(host, recorder, since + snapshots * self.interval, after_each)
        self.save(None)
        options: dict[str, Any] = {
            "split": LEARN_SPLIT,
            "progress": False,
            "workspace": self.folder / f"learnt/training-{number}",
        } | self.fit_options
        fit(recording, output=self.folder / model, overwrite=True, comm=host.comm, **options)
        self.book_time()
        self.state.models.append(model)
        self.state.recording_since = None

    def run(self, coupler: _core.Coupler | None) -> None:
        while True:
            if self.state.recording_since is not None:
                self.learn(self.state.recording_since, self.lesson_length or LEARN_SNAPSHOTS)
            if coupler is None:
                coupler = self.open_coupler()
                # Left by a run that was killed before its first checkpoint with this model.
                self.host.team.on_root(lambda: self.log.write_text(""))
            self.leap_along(coupler)
            if self.state.recording_since is None:
                return
            coupler = None
