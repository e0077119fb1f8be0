"""Viscoelastic Kolmogorov flow in Dedalus 3, coupled to podleap. See README.md."""

import argparse
import logging
import time

import dedalus.public as d3
import numpy as np

import podleap

REYNOLDS, WEISSENBERG, BETA, DIFFUSIVITY = 25.0, 2.0, 0.8, 0.02
LENGTHS, POINTS = (4 * np.pi, 4 * np.pi), (32, 32)
STEP, INTERVAL = 0.1, 2.0
# The wave itself takes 2000 time units to cross the box, and a POD must have seen it everywhere.
# A mean flow carries it round sooner, and changes nothing else.
DRIFT = 0.05


class Kolmogorov:
    """An Oldroyd-B fluid with a little stress diffusion, forced so that u = cos y is a solution."""

    reynolds, weissenberg, beta, lengths, dt = REYNOLDS, WEISSENBERG, BETA, LENGTHS, STEP

    def start(self, x: np.ndarray, y: np.ndarray) -> tuple[tuple, tuple]:
        """The force and the first velocity."""
        viscosity = BETA + (1 - BETA) / (1 + DIFFUSIVITY * WEISSENBERG)
        v = 0.1 * (np.sin((x + y) / 2) + np.cos(x + 1) + np.cos(x / 2))
        return (viscosity / REYNOLDS * np.cos(y), 0), (np.cos(y) + DRIFT, v)

    def __init__(self) -> None:
        coords = d3.CartesianCoordinates("x", "y")
        dist = d3.Distributor(coords, dtype=np.float64)
        bases = [
            d3.RealFourier(coords[n], POINTS[n], (0, self.lengths[n]), dealias=3 / 2)
            for n in (0, 1)
        ]
        self.state = {
            name: dist.Field(name=name, bases=bases) for name in ("u", "v", "xx", "xy", "yy")
        }
        p, fx, fy = (dist.Field(bases=bases) for _ in range(3))
        gauge, u, v = dist.Field(), self.state["u"], self.state["v"]
        (fx["g"], fy["g"]), (u["g"], v["g"]) = self.start(*dist.local_grids(*bases))
        self.state["xx"]["g"] = self.state["yy"]["g"] = 1

        def dx(f):
            return d3.Differentiate(f, coords["x"])

        def dy(f):
            return d3.Differentiate(f, coords["y"])

        def advect(f):
            return self.state["u"] * dx(f) + self.state["v"] * dy(f)

        names = self.state | {
            "p": p,
            "fx": fx,
            "fy": fy,
            "gauge": gauge,
            "dx": dx,
            "dy": dy,
            "advect": advect,
        }
        names |= {
            "nu": self.beta / self.reynolds,
            "G": (1 - self.beta) / (self.reynolds * self.weissenberg),
            "Wi": self.weissenberg,
            "kappa": DIFFUSIVITY,
        }
        problem = d3.IVP([*self.state.values(), p, gauge], namespace=names)
        problem.add_equation("dt(u) + dx(p) - nu*lap(u) - G*(dx(xx) + dy(xy)) = fx - advect(u)")
        problem.add_equation("dt(v) + dy(p) - nu*lap(v) - G*(dx(xy) + dy(yy)) = fy - advect(v)")
        problem.add_equation(
            "dt(xx) + xx/Wi - kappa*lap(xx) = 1/Wi - advect(xx) + 2*(xx*dx(u) + xy*dy(u))"
        )
        problem.add_equation("dt(xy) + xy/Wi - kappa*lap(xy) = -advect(xy) + xx*dx(v) + yy*dy(u)")
        problem.add_equation(
            "dt(yy) + yy/Wi - kappa*lap(yy) = 1/Wi - advect(yy) + 2*(xy*dx(v) + yy*dy(v))"
        )
        problem.add_equation("dx(u) + dy(v) + gauge = 0")
        problem.add_equation("integ(p) = 0")
        # Runge-Kutta keeps no history of earlier steps, so a leap leaves nothing to reset.
        self.solver = problem.build_solver(d3.RK222)
        self.comm = dist.comm
        self.offset = [part.start for part in dist.grid_layout.slices(p.domain, scales=1)]
        self.time = 0.0

    def fields(self) -> list[podleap.Field | podleap.Polymer]:
        """After a step the buffers hold spectra, which this transforms only when due."""
        for field in self.state.values():
            field.change_scales(1)
        grid = {name: field["g"] for name, field in self.state.items()}
        velocity = [
            podleap.Field(name, grid.pop(name), offset=self.offset, group="velocity")
            for name in "uv"
        ]
        return [*velocity, podleap.Polymer("conformation", grid, offset=self.offset)]

    def stable_dt(self) -> float:
        return self.dt

    def step(self, dt: float) -> None:
        self.solver.step(dt)
        self.time += dt

    def resume(self) -> None:
        """Dedalus transforms what was written, and projects it, in its next step."""

    def keep(self, path: str, *, restore: bool) -> None:
        checkpoint = podleap.Checkpoint(path, self.comm)
        for field in self.fields():
            field.bind_to(checkpoint)
        if restore:
            self.time = checkpoint.restore()
        else:
            checkpoint.save(self.time)


class FourRollMill(Kolmogorov):
    """Four counter-rotating rolls from rest, which stretch the polymer until they are steady."""

    reynolds, weissenberg, beta, lengths, dt = 5.0, 0.6, 0.5, (2 * np.pi, 2 * np.pi), 0.05

    def start(self, x: np.ndarray, y: np.ndarray) -> tuple[tuple, tuple]:
        size = 2 / self.reynolds
        return (size * np.sin(x) * np.cos(y), -size * np.cos(x) * np.sin(y)), (0, 0)


def plain(flow: Kolmogorov, snapshots: int) -> tuple[float, float]:
    """Dedalus alone, with its own averages."""
    u, v, xx, _, yy = flow.state.values()
    averages = [d3.Average(0.5 * (u * u + v * v)), d3.Average(xx + yy)]
    sums = np.zeros(2)
    for _ in range(snapshots):
        for _ in range(round(INTERVAL / STEP)):
            flow.step(STEP)
        sums += [average.evaluate()["g"].sum() for average in averages]
    energy, trace = flow.comm.allreduce(sums) / snapshots
    return energy, trace


def hybrid(flow: Kolmogorov, snapshots: int) -> tuple[float, float]:
    run = podleap.run_hybrid(
        flow, "model", flow.time + snapshots * INTERVAL, progress=False, scratch="."
    )
    if flow.comm.rank == 0:
        print(run)
    squares = {name: np.mean(mean**2 + run.rms[name] ** 2) for name, mean in run.mean.items()}
    return 0.5 * (squares["u"] + squares["v"]), squares["Sxx"] + 2 * squares["Sxy"] + squares["Syy"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=["record", "plain", "hybrid", "settle"])
    parser.add_argument("--snapshots", type=int, default=800)
    given = parser.parse_args()
    logging.disable(logging.INFO)
    if given.task == "settle":
        run = podleap.settle(flow := FourRollMill(), interval=0.2)
        if flow.comm.rank == 0:
            print(run)
        return
    flow = Kolmogorov()
    if given.task == "record":
        podleap.record(flow, "recording", interval=INTERVAL, start=800, snapshots=given.snapshots)
        flow.keep("end-of-recording", restore=False)
        return
    flow.keep("end-of-recording", restore=True)
    began = time.perf_counter()
    energy, trace = (plain if given.task == "plain" else hybrid)(flow, given.snapshots)
    if flow.comm.rank == 0:
        print(
            f"{given.task}: kinetic energy {energy:.5f}, tr C {trace:.3f}, "
            f"{time.perf_counter() - began:.1f} s"
        )


if __name__ == "__main__":
    main()
