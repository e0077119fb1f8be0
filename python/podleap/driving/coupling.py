"""Joins a solver that is written in Python to a Coupler."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from podleap import _core
from podleap._core import Error
from podleap.driving.overwriting import jump, samples_of
from podleap.driving.passengers import LeapFields
from podleap.driving.stepper import Stepper
from podleap.fields import Passenger, Polymer, as_bindings
from podleap.outputs import PathLike

Settings = Mapping[str, Any] | PathLike
OnEvent = Callable[[_core.Event, _core.Coupler], None]


def as_list(settings: Settings | list[Settings] | None) -> list[Settings]:
    return settings if isinstance(settings, list) else [settings or {}]


def couple(
    stepper: Stepper, model: PathLike | None, settings: list[Settings], engine: str = "auto"
) -> _core.Coupler:
    """Collective. Raises whatever is wrong with the solver, its fields, model or settings."""
    if not hasattr(stepper.solver, "resume"):
        raise Error("the solver needs a method resume(), which is called after each leap.")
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


def take_sample(
    stepper: Stepper, coupler: _core.Coupler, until: float, on_event: OnEvent | None
) -> _core.Event:
    """Collective. Advances the Coupler, and lets the solver follow."""
    fields = stepper.show_fields(coupler)
    before = samples_of(fields)
    event = coupler.advance(stepper.time, until)
    carry_along = getattr(stepper.solver, "advance_passengers", None)
    if carry_along and event.kind == "leap" and not event.replay and event.time > event.start:
        with stepper.team.together():
            carry_along(event.start, event.time, LeapFields(coupler, fields))
    if event.kind == "rollback":
        stepper.jump_to(event.time)
    elif event.overwritten:
        jump(stepper, event.time, fields, before)
    if on_event:
        with stepper.team.together():
            on_event(event, coupler)
    return event
