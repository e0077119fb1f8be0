"""The reference DNS.

python bench/jet.py cost|newtonian|validation ...    cost also under mpiexec
python bench/jet.py energy RECORDING
python bench/jet.py picture RECORDING FILE
python bench/jet.py twin CASE
python bench/jet.py grid CASE FACTOR SNAPSHOTS [STATION]
"""

import statistics
import sys
import time
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from mpi4py import MPI

import podleap
from podleap.jet import Jet, load_case

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import validation

COMM = MPI.COMM_WORLD


def say(text: str) -> None:
    if COMM.rank == 0:
        print(text, flush=True)


def norm(values: np.ndarray) -> float:
    return COMM.allreduce(float(np.square(values).sum())) ** 0.5


def cost() -> None:
    for name, steps in (("jet2d", 500), ("jet3d", 15)):
        case, developed = load_case(name), None
        for precision in ("float32", "float64"):
            jet, seconds = Jet(case.changed(time={"precision": precision})), []
            if developed:
                take_state(jet, developed)
            else:  # Eigenvalues take longer once the flow is three-dimensional.
                jet.run_until(jet.time + 150)
            for _ in range(9):
                began = time.perf_counter()
                jet.run_until(jet.time + steps * jet.stable_dt())
                seconds.append(time.perf_counter() - began)
            cells, developed = COMM.allreduce(jet.state["xx"].size), jet
            nanoseconds = 1e9 * statistics.median(seconds) / (steps * cells)
            say(f"{name}, {precision}, {COMM.size} rank(s): {nanoseconds:.1f} ns per cell-step")


def take_state(jet: Jet, other: Jet) -> None:
    for name, values in jet.state.items():
        values[...] = other.state[name]
    jet.time = other.time
    jet.resume()


def twin(name: str) -> None:
    """Two runs that differ by a nudge, and the rate at which they part while still near."""
    case = load_case(name)
    jet = Jet(case)
    jet.run_until(0)
    first, second = (Jet(case.changed(time={"precision": "float64"})) for _ in range(2))
    for one, nudge in ((first, 0), (second, 1e-9)):
        take_state(one, jet)
        one.state["xx"] *= 1 + nudge
        one.resume()
    times, distances = [0.0], [0.0]
    while distances[-1] < 1e-2 and len(times) < 30:
        times.append(times[-1] + 10 * case.time.interval)
        first.run_until(times[-1])
        second.run_until(times[-1])
        distances.append(norm(first.state["v"] - second.state["v"]) / norm(first.state["v"]))
    say(
        f"v differs by {distances[1]:.1e} at t = {times[1]:g} and {distances[-1]:.1e} at "
        f"{times[-1]:g}: Lyapunov exponent {np.polyfit(times[1:], np.log(distances[1:]), 1)[0]:.3f}"
    )


def newtonian() -> None:
    for name in ("jet2d", "jet3d"):
        jet = Jet(load_case(name).changed(flow={"viscosity_ratio": 1}))
        jet.run_until(-400)
        before = jet.state["u"].copy()
        jet.run_until(-350)
        change, w = norm(jet.state["u"] - before), norm(jet.state.get("w", 0))
        say(
            f"Newtonian {name}: in 50 time units u changes by {change / norm(before):.1e} of its "
            f"norm; w is {w / norm(before):.1e} of it"
        )


def validate() -> None:
    say(f"start-up channel, 64 cells: worst error {validation.start_up_error(64):.2%}")
    shear = validation.sheared_stretch(2, 3) - [[9, 2, 0], [2, 1, 0], [0, 0, 1]]
    say(f"steady shear: worst error {np.abs(shear).max():.0e}")
    for extensibility in (None, 25):
        coarse, fine = map(validation.Manufactured(extensibility).errors, (16, 32))
        say(f"manufactured, L^2 = {extensibility}: orders {np.log2(coarse / fine).round(2)}")
    for flow, expected in validation.KOLMOGOROV.items():
        found = validation.kolmogorov_eigenvalue(*flow, 128, 128)
        say(f"Kolmogorov {flow}: {found:.5f}, growth {found.real / expected.real - 1:+.2%}")


def energy(path: str) -> None:
    data = podleap.open_snapshots(path)
    weights = data.layout.split(data.weights(slice(0, data.layout.size)))
    for rows in np.array_split(np.arange(0, len(data), 5), 3):
        fields = data.fields(rows)
        total, spanwise = (
            np.array(
                [np.sum(fields[c].var(axis, keepdims=True).mean(0) * weights[c]) for c in "uvw"]
            )
            for axis in ((0, 3), 3)
        )
        say(
            f"snapshots {rows[0]} to {rows[-1]}: {total[2] / total.sum():.2%} of the fluctuation "
            f"energy is in w, and {spanwise.sum() / total.sum():.1%} varies along the span"
        )


def picture(path: str, output: str) -> None:
    """The last snapshot of a recording, through the middle of the span and of the jet."""
    data = podleap.open_snapshots(path)
    state = {name: values[0] for name, values in data.fields([len(data) - 1]).items()}
    trace = sum(one.multiplicity * state[one.name] ** 2 for one in data.layout.polymer)
    shown = [
        ("u", "u", state["u"], {"cmap": "viridis"}),
        ("w", "w", state["w"], {"cmap": "RdBu_r", "vmin": -0.3, "vmax": 0.3}),
        ("log10 tr C", "Sxx", np.log10(trace), {"cmap": "magma"}),
    ]
    figure = Figure(figsize=(11, 3.2), layout="constrained")
    grid = figure.subplots(2, 3, sharex=True, height_ratios=(2, 1))
    for (side, top), (title, name, values, colours) in zip(grid.T, shown, strict=True):
        x, y, z = map(data.layout[name].axis, range(3))
        mesh = side.pcolormesh(x, y, values[:, :, len(z) // 2].T, shading="gouraud", **colours)
        plane = values[:, len(y) // 2].T
        top.pcolormesh(x, z, plane, shading="gouraud", norm=mesh.norm, cmap=mesh.cmap)
        side.set(title=title, ylabel="y", aspect=1)
        top.set(xlabel="x", ylabel="z", aspect=1)
        figure.colorbar(mesh, ax=[side, top], shrink=0.8, pad=0.02)
    figure.savefig(output, dpi=100)


def grid(name: str, factor: str, snapshots: str, station: str = "3") -> None:
    """Statistics on a grid refined by a factor, with standard errors from four batches."""
    case, scale = load_case(name), float(factor)
    cells = {f"{a}_cells": round(getattr(case.grid, f"{a}_cells") * scale) for a in "xyz"}
    cells["z_cells"] = cells["z_cells"] if case.grid.z_cells > 1 else 1
    jet = Jet(
        case.changed(
            grid=cells | {"axis_spacing": case.grid.axis_spacing / scale},
            time={"step": case.time.step / scale},
        )
    )
    jet.run_until(0)
    volumes = jet.fields()[-1].weights.reshape(jet.state["xx"].shape)

    def on_axis(variable: str) -> np.ndarray:
        values, (x, y, _) = jet.state[variable], jet.positions(variable)
        line = values[:, np.abs(y.ravel()) < 0.9 * case.grid.axis_spacing / scale].mean(axis=1)
        x, line = (np.concatenate(COMM.allgather(part)) for part in (x.ravel(), line))
        return np.array([np.interp(float(station), x, column) for column in line.T])

    samples = []
    for _ in range(int(snapshots)):
        jet.run_until(jet.time + case.time.interval)
        trace = np.trace(validation.stretch_of(jet)[..., :2, :2], axis1=-2, axis2=-1)
        sums = COMM.allreduce(np.array([np.sum(trace * volumes), volumes.sum()]))
        squares = [np.mean(on_axis(c) ** 2) if c in jet.state else 0 for c in "vw"]
        samples.append([on_axis("u").mean(), *squares, sums[0] / sums[1]])
    batches = np.array([part.mean(axis=0) for part in np.array_split(np.array(samples), 4)])
    batches[:, 1:3] **= 0.5
    labels = (f"mean u at x = {station}", "RMS v", "RMS w", "mean Cxx + Cyy")
    results = zip(labels, batches.mean(axis=0), batches.std(axis=0, ddof=1) / 2, strict=True)
    say(f"{cells}: " + ", ".join(f"{label} {m:.4g} +- {e:.2g}" for label, m, e in results))


if __name__ == "__main__":
    with_arguments = {"energy": energy, "grid": grid, "twin": twin, "picture": picture}
    if sys.argv[1] in with_arguments:
        with_arguments[sys.argv[1]](*sys.argv[2:])
    else:
        for wanted in sys.argv[1:]:
            {"cost": cost, "newtonian": newtonian, "validation": validate}[wanted]()
