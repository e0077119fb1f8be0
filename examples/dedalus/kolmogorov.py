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

    def __init__(self) -> None:
        coords = d3.CartesianCoordinates("x", "y")
        dist = d3.Distributor(coords, dtype=np.float64)
        bases = [
            d3.RealFourier(coords[n], POINTS[n], (0, LENGTHS[n]), dealias=3 / 2) for n in (0, 1)
        ]
        self.state = {
            name: dist.Field(name=name, bases=bases) for name in ("u", "v", "xx", "xy", "yy")
        }
        p, force, gauge = dist.Field(bases=bases), dist.Field(bases=bases), dist.Field()
        x, y = dist.local_grids(*bases)
        force["g"] = (BETA + (1 - BETA) / (1 + DIFFUSIVITY * WEISSENBERG)) / REYNOLDS * np.cos(y)
        self.state["u"]["g"] = np.cos(y) + DRIFT
        self.state["v"]["g"] = 0.1 * (np.sin((x + y) / 2) + np.cos(x + 1) + np.cos(x / 2))
        self.state["xx"]["g"] = self.state["yy"]["g"] = 1

        def dx(f):
            return d3.Differentiate(f, coords["x"])

        def dy(f):
            return d3.Differentiate(f, coords["y"])

        def advect(f):
            return self.state["u"] * dx(f) + self.state["v"] * dy(f)

        names = self.state | {
            "p": p,
            "force": force,
            "gauge": gauge,
            "dx": dx,
            "dy": dy,
            "advect": advect,
        }
        names |= {
            "nu": BETA / REYNOLDS,
            "G": (1 - BETA) / (REYNOLDS * WEISSENBERG),
            "Wi": WEISSENBERG,
            "kappa": DIFFUSIVITY,
        }
        problem = d3.IVP([*self.state.values(), p, gauge], namespace=names)
        problem.add_equation("dt(u) + dx(p) - nu*lap(u) - G*(dx(xx) + dy(xy)) = force - advect(u)")
        problem.add_equation("dt(v) + dy(p) - nu*lap(v) - G*(dx(xy) + dy(yy)) = -advect(v)")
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
        self.offset = [part.start for part in dist.grid_layout.slices(force.domain, scales=1)]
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
        return STEP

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
    parser.add_argument("task", choices=["record", "plain", "hybrid"])
    parser.add_argument("--snapshots", type=int, default=800)
    given = parser.parse_args()
    logging.disable(logging.INFO)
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
