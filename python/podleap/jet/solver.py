"""The reference DNS as a host for `record` and `run_hybrid`."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from mpi4py import MPI

from podleap import _jet
from podleap._core import Checkpoint, Error
from podleap.arrays import Array
from podleap.fields import Binding, BlowUp, Field, Polymer, bind_all
from podleap.jet.case import Case
from podleap.jet.flows import body_force, initial_v
from podleap.outputs import PathLike, check_same_run

VELOCITIES = ("u", "v", "w")
MOST_CELLS_PER_RANK = 10**8


def _centres(faces: Array) -> Array:
    return np.asarray(0.5 * (faces[1:] + faces[:-1]))


class Jet:
    """A viscoelastic planar jet, or one of the flows that validate it. Its clock starts at minus
    the spin-up time. The seed varies the disturbance that it starts from.

    `state` holds views of this rank's velocity and of the logarithm of f C, with f the Peterlin
    factor, by name. They always have three axes.
    """

    def __init__(self, case: Case, comm: MPI.Intracomm = MPI.COMM_WORLD, seed: int = 0) -> None:
        self.case, self.comm = case, comm
        # Without the step, so that a run that blew up can resume with a shorter one.
        keys = case.model_dump_json(exclude_defaults=True, exclude={"time": {"step"}})
        self.identity = f"{keys} seed {seed}"
        self.time = -case.time.spin_up
        flow, grid = case.flow, case.grid
        if (cells := grid.x_cells * grid.y_cells * grid.z_cells) > MOST_CELLS_PER_RANK * comm.size:
            raise Error(
                f"the case has {cells:.2g} cells, and a rank takes at most "
                f"{MOST_CELLS_PER_RANK:.0e}. Run it on more ranks."
            )
        self._faces = case.faces()
        self._periodic = (not case.is_jet, flow.kind == "kolmogorov", True)
        x, y, z = map(_jet.Axis, (faces.tolist() for faces in self._faces), self._periodic)
        physics = _jet.Physics(
            **flow.model_dump(exclude={"kind", "polymer", "extensibility"}),
            extensibility=flow.extensibility or math.inf,
            wall_speed=float(flow.kind == "shear"),
        )
        solver = _jet.Solver32 if case.time.precision == "float32" else _jet.Solver64
        self._solver = solver(x, y, z, physics, comm.py2f())
        self.state: dict[str, Array] = dict(self._solver.state())
        self._fields = self._describe_fields()

        # RK2 is stable for explicit viscosity up to dt nu (4/dx^2 + 4/dy^2 + 4/dz^2) = 2.
        inverse_area = sum(np.diff(faces).min() ** -2 for faces in self._faces if len(faces) > 2)
        viscous = 0.4 * flow.reynolds / (flow.viscosity_ratio * float(inverse_area))
        self._dt = min(case.time.step, viscous)
        if (force := body_force(case, self.positions("u")[1])) is not None:
            self.source()["u"][...] = force
        x_v, y_v, z_v = self.positions("v")
        self.state["v"][...] = initial_v(case, x_v, y_v, z_v, seed)
        self.resume()

    def _line(self, name: str, axis: int) -> tuple[Array, Array]:
        """A variable's global coordinates along an axis, and the length that each stands for."""
        faces = self._faces[axis]
        if name != VELOCITIES[axis]:
            return _centres(faces), np.diff(faces)
        if self._periodic[axis]:
            return faces[:-1], np.diff(faces)
        return faces, np.diff(np.concatenate([faces[:1], _centres(faces), faces[-1:]]))

    def _on_this_rank(self, name: str, lines: list[Array]) -> tuple[Array, ...]:
        own = lines[0][self._solver.first_cell :][: len(self.state[name])]
        return np.meshgrid(own, *lines[1:], indexing="ij", sparse=True)

    def positions(self, name: str) -> tuple[Array, ...]:
        """The x, y and z of `state[name]`, in shapes that broadcast to it."""
        return self._on_this_rank(name, [self._line(name, axis)[0] for axis in range(3)])

    def source(self) -> dict[str, Array]:
        """Like `state`, what is added to each variable's rate. Call it on every rank."""
        return dict(self._solver.source())

    def _describe_fields(self) -> list[Binding]:
        axes = 2 if self.case.grid.z_cells == 1 else 3
        arrays = {
            name: array if axes == 3 else array[..., 0]
            for name, array in self.state.items()
            if axes == 3 or name not in ("w", "xz", "yz")
        }

        def placed(name: str) -> dict[str, Any]:
            coordinates, lengths = zip(
                *(self._line(name, axis) for axis in range(axes)), strict=True
            )
            return {
                "offset": (self._solver.first_cell, 0, 0)[:axes],
                "weights": math.prod(self._on_this_rank(name, list(lengths))),
                "coordinates": coordinates,
            }

        velocity = [
            Field(name, arrays.pop(name), group="velocity", **placed(name))
            for name in VELOCITIES[:axes]
        ]
        return [*velocity, Polymer("log", arrays, **placed("xx"))]

    def fields(self) -> list[Binding]:
        return self._fields

    def stable_dt(self) -> float:
        return self._dt

    def step(self, dt: float) -> None:
        cell = self._solver.step(self.time, dt)
        self.time += dt
        if cell is not None:
            place = ", ".join(
                f"{axis} = {_centres(faces)[index]:.3g}"
                for axis, faces, index in zip("xyz", self._faces, cell, strict=True)
                if len(faces) > 2
            )
            raise BlowUp(
                f"the flow blew up at t = {self.time:g}, first at {place}. A shorter step than "
                f"{dt:g} may cure it."
            )

    def resume(self) -> float:
        """Restore boundaries, incompressibility and halos. Returns the change in velocity."""
        return self._solver.resume(self.time)

    def restart(self) -> None:
        """Refresh the halos alone, which keeps a state from a checkpoint bit for bit."""
        self._solver.refresh_halos(self.time)

    def spin_up(self, path: PathLike) -> Jet:
        """Goes to the time 0, from the checkpoint at `path` once there is one."""
        checkpoint = Checkpoint(path, self.comm)
        bind_all(checkpoint, self.fields())
        if not checkpoint.exists:
            self.run_until(0)
            checkpoint.save(0, notes=self.identity)
        check_same_run(path, checkpoint.notes, self.identity)
        self.time = checkpoint.restore()
        self.restart()
        return self

    def run_until(self, end: float) -> None:
        start = self.time
        steps = math.ceil((end - start) / self.stable_dt() - 1e-6)
        for _ in range(steps):
            self.step((end - start) / steps)
        self.time = max(end, start)
