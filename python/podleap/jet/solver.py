"""The reference DNS as a host for `record` and `run_hybrid`."""

from __future__ import annotations

import math

import numpy as np
from mpi4py import MPI

from podleap import _jet
from podleap.fields import Array, Binding, Field, Polymer
from podleap.jet.case import Case


def _centres(faces: Array) -> Array:
    return np.asarray(0.5 * (faces[1:] + faces[:-1]))


def _around_faces(faces: Array) -> Array:
    """The length of axis that each face stands for."""
    return np.diff(np.concatenate([faces[:1], _centres(faces), faces[-1:]]))


class Jet:
    """A viscoelastic planar jet. Its clock starts at minus the spin-up time.

    The seed varies the disturbance that it starts from, so that runs are independent.
    """

    def __init__(self, case: Case, comm: MPI.Intracomm = MPI.COMM_WORLD, seed: int = 0) -> None:
        self.case, self.comm = case, comm
        self.identity = f"{case.model_dump_json()} seed {seed}"
        self.time = -case.time.spin_up
        x, y = case.grid.x_faces(), case.grid.y_faces()
        solver = _jet.Solver32 if case.time.precision == "float32" else _jet.Solver64
        physics = _jet.Physics(**case.flow.model_dump())
        self._solver = solver(x.tolist(), y.tolist(), physics, comm.py2f())

        u, v, xx, xy, yy = self._solver.variables()
        first = self._solver.first_cell

        def placed(array: Array, along: Array, across: Array, dx: Array, dy: Array) -> dict:  # type: ignore[type-arg]
            weights = np.outer(dx[first : first + len(array)], dy)
            return {"offset": (first, 0), "weights": weights, "coordinates": (along, across)}

        xc, yc, dx, dy = _centres(x), _centres(y), np.diff(x), np.diff(y)
        self._fields: list[Binding] = [
            Field("u", u, group="velocity", **placed(u, x, yc, _around_faces(x), dy)),
            Field("v", v, group="velocity", **placed(v, xc, y, dx, _around_faces(y))),
            Polymer("log", {"xx": xx, "xy": xy, "yy": yy}, **placed(xx, xc, yc, dx, dy)),
        ]
        # RK2 is stable for explicit viscosity up to dt nu (4/dx^2 + 4/dy^2) = 2.
        viscosity = case.flow.viscosity_ratio / case.flow.reynolds
        self._dt = min(case.time.step, 0.4 / (viscosity * float(dx.min() ** -2 + dy.min() ** -2)))
        shift = np.random.default_rng(seed).uniform(-0.5, 0.5, 2) if seed else (0, 0)
        distance = (xc[first : first + len(v), None] - 4 - shift[0]) ** 2 + (y - shift[1]) ** 2
        v[...] = 0.05 * np.exp(-distance / 4)
        self.resume()

    def fields(self) -> list[Binding]:
        return self._fields

    def stable_dt(self) -> float:
        return self._dt

    def step(self, dt: float) -> None:
        self._solver.step(self.time, dt)
        self.time += dt

    def resume(self) -> float:
        """Restore boundaries, incompressibility and halos. Returns the change in velocity."""
        return self._solver.resume(self.time)

    def restart(self) -> None:
        """Refresh the halos alone, which keeps a state from a checkpoint bit for bit."""
        self._solver.refresh_halos(self.time)

    def run_until(self, end: float) -> None:
        start = self.time
        steps = math.ceil((end - start) / self.stable_dt() - 1e-6)
        for _ in range(steps):
            self.step((end - start) / steps)
        self.time = max(end, start)
