"""Projection and reconstruction, beside NumPy and the speed of memory."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from podleap import _core
from podleap.arrays import Array
from podleap.bench.timing import Call, Result, race
from podleap.model import Model, load

LEAP_SNAPSHOTS = 80
MOST_LEAP_BYTES = 1 << 30

Shape = tuple[int, ...]
LAYOUTS: dict[str, Callable[[Shape], Array]] = {
    "float64": lambda shape: np.zeros(shape),
    "Fortran order": lambda shape: np.zeros(shape, np.float32, order="F"),
    "halos": lambda shape: np.zeros([n + 6 for n in shape], np.float32)[
        (slice(3, -3),) * len(shape)
    ],
    "interleaved": lambda shape: np.zeros((*shape, 3), np.float32)[..., 1],
}


class _Bench:
    """One model's arrays in the precision of its modes, as NumPy would hold them, and a state."""

    def __init__(self, path: Path) -> None:
        self.model = model = Model(path)
        self.ours = {
            "podleap": load(path),
            "podleap, int16": load(path, compact_modes=True),
        }
        self.modes = np.empty((model.modes, model.layout.size), model.dtype)
        for mode, row in enumerate(self.modes):
            row[:] = model.array("modes", slice(mode, mode + 1))[0]
        self.mean, self.metric = (
            model.array(name)[0].astype(model.dtype) for name in ("mean", "weights")
        )
        for field in model.layout.values():
            self.metric[field.points] *= field.scale**2
        amplitude = 1 / (self.modes[0].std() * np.sqrt(model.modes))
        self.leap = np.random.default_rng(0).normal(0, amplitude, (LEAP_SNAPSHOTS, model.modes))
        self.coefficients = self.leap[0].astype(model.dtype)
        self.state = self.mean + self.coefficients @ self.modes
        self.sizes = {"points": model.layout.size, "modes": model.modes}

    def result(
        self, part: str, job: str, runs: dict[str, Call], errors: dict[str, float], budget: float
    ) -> Result:
        """What must be read is the modes, the mean, the state, and the weights if it projects."""
        read = partial(_core.read_all, self.modes.view(np.float32))
        timings = race(runs | {"only reading the modes": read}, budget)
        seconds = {name: timing.median for name, timing in timings.items()}
        needed = 1 + (3 if part == "project" else 2) / len(self.modes)
        ratios = {
            "over_numpy": seconds["NumPy"] / seconds["podleap"],
            "int16_over_numpy": seconds["NumPy"] / seconds["podleap, int16"],
            "of_read_bandwidth": needed * seconds["only reading the modes"] / seconds["podleap"],
        }
        return Result(part, job, timings, errors, ratios, self.sizes)

    def _projection(self, state: Array) -> Array:
        weighted = (state - self.model.array("mean")[0]) * self.metric
        return np.array([mode @ weighted for mode in self.modes])

    def _error(self, run: Call, fields: dict[str, Array], coefficients: Array) -> float:
        """Of what `run` writes into `fields`, at about 10,000 points."""
        for values in fields.values():
            values[...] = 0
        run()
        some = np.flatnonzero(self.metric)[:: len(self.state) // 10_000 + 1]
        found = np.concatenate(
            [values.reshape(*coefficients.shape[:-1], -1) for values in fields.values()], axis=-1
        )
        return _difference(found[..., some], self.mean[some] + coefficients @ self.modes[:, some])

    def project(self, job: str, budget: float) -> Result:
        fields, work = self.model.layout.split(self.state), np.empty_like(self.state)

        def in_numpy() -> Array:
            np.multiply(np.subtract(self.state, self.mean, out=work), self.metric, out=work)
            return np.asarray(self.modes @ work)

        runs: dict[str, Callable[[], Array]] = {
            name: partial(one.project, fields) for name, one in self.ours.items()
        }
        runs["NumPy"] = in_numpy
        exact = self._projection(self.state)
        errors = {name: _difference(run(), exact) for name, run in runs.items()}
        return self.result("project", job, dict(runs), errors, budget)

    def reconstruct(self, job: str, budget: float) -> Result:
        out = np.empty_like(self.state)
        fields = self.model.layout.split(out)
        runs: dict[str, Call] = {
            name: partial(one.reconstruct, self.leap[0], out=fields)
            for name, one in self.ours.items()
        }
        runs["NumPy"] = lambda: np.add(
            np.matmul(self.coefficients, self.modes, out=out), self.mean, out=out
        )
        errors = {name: self._error(run, fields, self.leap[0]) for name, run in runs.items()}
        return self.result("reconstruct", job, runs, errors, budget)

    def reconstruct_leap(self, job: str, threads: int, budget: float) -> Result:
        out = np.empty((LEAP_SNAPSHOTS, len(self.state)), self.model.dtype)
        threaded = f"podleap, {threads} threads"
        ours = self.ours | {threaded: load(self.model, threads=threads)}
        fields = self.model.layout.split(out)
        runs: dict[str, Call] = {
            name: partial(one.reconstruct, self.leap, out=fields) for name, one in ours.items()
        }
        errors = {name: self._error(run, fields, self.leap) for name, run in runs.items()}
        runs["NumPy"] = partial(np.matmul, self.leap.astype(out.dtype), self.modes, out=out)
        timings = race(runs, budget)
        ratios = {
            "over_numpy": timings["NumPy"].median / timings["podleap"].median,
            "threads_over_one": timings["podleap"].median / timings[threaded].median,
        }
        sizes = self.sizes | {"snapshots": LEAP_SNAPSHOTS}
        note = f"{LEAP_SNAPSHOTS} snapshots at once. NumPy only multiplies, and adds no mean."
        return Result(f"reconstruct {LEAP_SNAPSHOTS}", job, timings, errors, ratios, sizes, note)

    def layouts(self, job: str, budget: float) -> Iterator[Result]:
        plain = self.model.layout.split(self.state)
        runs: dict[str, dict[str, Call]] = {"project": {}, "reconstruct": {}}
        errors: dict[str, dict[str, float]] = {"project": {}, "reconstruct": {}}
        for layout, make in ({"": lambda shape: np.zeros(shape, np.float32)} | LAYOUTS).items():
            name, model = f"podleap, {layout}" if layout else "podleap", load(self.model)
            fields = {key: make(values.shape) for key, values in plain.items()}
            for key, values in plain.items():
                fields[key][...] = values
            runs["project"][name] = partial(model.project, fields)
            runs["reconstruct"][name] = write = partial(model.reconstruct, self.leap[0], out=fields)
            exact = self._projection(np.concatenate([one.ravel() for one in fields.values()]))
            errors["project"][name] = _difference(model.project(fields), exact)
            errors["reconstruct"][name] = self._error(write, fields, self.leap[0])
        for part, contenders in runs.items():
            timings = race(contenders, budget)
            yield Result("layouts", f"{part}, {job}", timings, errors[part], sizes=self.sizes)


def _difference(found: Array, exact: Array) -> float:
    return float(np.abs(found - exact).max() / np.abs(exact).max())


def time_fields(path: Path, threads: int, budget: float, *, layouts: bool) -> Iterator[Result]:
    bench = _Bench(path)
    job = f"{bench.model.layout.size} points, {bench.model.modes} modes"
    yield bench.project(job, budget)
    yield bench.reconstruct(job, budget)
    if LEAP_SNAPSHOTS * bench.state.nbytes <= MOST_LEAP_BYTES:
        yield bench.reconstruct_leap(job, threads, budget)
    if layouts:
        yield from bench.layouts(job, budget)
