"""Everything else that a host or a user waits for."""

from __future__ import annotations

import itertools
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from podleap import _core
from podleap.bench.synthetic import persistence, write_model
from podleap.bench.timing import Call, Result, race
from podleap.fields import Binding, Field, Polymer, bind_all
from podleap.layout import POLYMER_COMPONENTS, FieldLayout, Layout
from podleap.model import load

SHAPES = {2: (512, 256), 3: (64, 64, 32)}
VARIABLES = ("root", "log", "conformation", "cholesky")


def _host(axes: int, variable: str, shape: tuple[int, ...]) -> tuple[Layout, list[Binding]]:
    rng, components = np.random.default_rng(0), POLYMER_COMPONENTS[: 3 * (axes - 1)]
    arrays = {
        name: 0.3 * rng.random(shape, np.float32) + (len(set(name)) == 1)
        for name in (*"uvw"[:axes], *components)
    }
    layout = Layout(
        FieldLayout(f"S{name}", shape, group="polymer", polymer=name)
        if name in components
        else FieldLayout(name, shape)
        for name in arrays
    )
    velocity = [Field(name, arrays.pop(name)) for name in "uvw"[:axes]]
    return layout, [*velocity, Polymer(variable, arrays)]


def _sampling(path: Path, fields: list[Binding], leap_snapshots: int) -> Call:
    """One observation, or those of a whole cycle with its leap."""
    coupler, now = _core.Coupler(path), 0.0
    coupler.set("leap_snapshots", leap_snapshots)
    coupler.set("dns_snapshots", 2)
    coupler.set("replay", False)  # There is no solver to prove.
    bind_all(coupler, fields)
    first = next(one.array for one in fields if isinstance(one, Field)).reshape(-1)

    def observe() -> _core.Event:
        nonlocal now
        first[0] = now % 7  # A Coupler does not trust a state that stands still.
        event = coupler.advance(now + 1)
        now = event.time
        return event

    def cycle() -> None:
        while (event := observe()).kind != "leap":
            if event.kind in ("decline", "rollback") or not event.trusted:
                raise _core.Error(f"the benchmark's leap failed: {event.reason}.")

    return cycle if leap_snapshots else observe


def _each(part: str, runs: dict[str, Call], budget: float) -> Iterator[Result]:
    for job, timing in race(runs, budget).items():
        yield Result(part, job, {"podleap": timing})


def time_calls(folder: Path, budget: float) -> Iterator[Result]:
    for axes, shape in SHAPES.items():
        layout, fields = _host(axes, "log", shape)
        path = write_model(folder / "host", layout, persistence(25))
        recorder = _core.Recorder(folder / "recording", interval=1, start=0, overwrite=True)
        bind_all(recorder, fields)
        runs: dict[str, Call] = {
            "load": partial(lambda path, fields: _sampling(path, fields, 0)(), path, fields)
        }
        runs["record"] = partial(
            lambda recorder, times: recorder.record(next(times)), recorder, itertools.count()
        )
        runs |= {
            f"observe {name}": _sampling(path, _host(axes, name, shape)[1], 0) for name in VARIABLES
        }
        runs["leap, observing twice"] = _sampling(path, fields, 80)
        yield from _each(f"{axes}-D host of {np.prod(shape)} cells", runs, budget)

    layout, fields = _host(2, "root", (2, 2))
    model = load(write_model(folder / "host", layout, persistence(2)))
    state = np.ones(2)
    runs = {
        "rollout": partial(model.rollout, state[None], 1),
        "project": partial(model.project, model.reconstruct(state)),
        "reconstruct": partial(model.reconstruct, state),
        "observe": _sampling(model.path, fields, 0),
    }
    yield from _each("a call with next to no work", runs, budget)

    run = partial(subprocess.run, check=True, stdout=subprocess.DEVNULL)
    command = [sys.executable, "-m", "podleap"]
    runs = {
        "podleap --help": partial(run, [*command, "--help"]),
        "podleap info": partial(run, [*command, "info", folder / "recording"]),
    }
    yield from _each("command", runs, budget)
