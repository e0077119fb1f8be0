"""The reference DNS: its cost, a twin run, and the Newtonian jet. Run it on one or two ranks."""

import statistics
import time

import numpy as np
from mpi4py import MPI

from podleap.jet import Jet, load_case

CASE, COMM = load_case("jet2d"), MPI.COMM_WORLD


def say(text: str) -> None:
    if COMM.rank == 0:
        print(text, flush=True)


def arrays(jet: Jet) -> list[np.ndarray]:
    u, v, polymer = jet.fields()
    return [u.array, v.array, *polymer.components.values()]


def norm(values: np.ndarray) -> float:
    return COMM.allreduce(float(np.square(values).sum())) ** 0.5


def cost(jet: Jet) -> float:
    seconds = []
    for _ in range(9):
        began = time.perf_counter()
        jet.run_until(jet.time + 500 * jet.stable_dt())
        seconds.append(time.perf_counter() - began)
    return 1e9 * statistics.median(seconds) / (500 * CASE.grid.x_cells * CASE.grid.y_cells)


def main() -> None:
    jet, twin = (Jet(CASE.changed(time={"precision": "float64"})) for _ in range(2))
    single = Jet(CASE)
    single.run_until(0)
    for one in (jet, twin):
        for mine, theirs in zip(arrays(one), arrays(single), strict=True):
            mine[...] = theirs
        one.time = 0
        one.resume()
    say(
        f"ns per cell-step on {COMM.size} rank(s): float32 {cost(single):.1f}, float64 "
        f"{cost(Jet(jet.case)):.1f}"
    )

    arrays(twin)[2][...] *= 1 + 1e-12
    twin.resume()
    times, distances = np.arange(50, 601, 50), []
    for end in times:
        jet.run_until(end)
        twin.run_until(end)
        distances.append(norm(arrays(jet)[1] - arrays(twin)[1]))
    say(
        f"twin run: {distances[0]:.1e} to {distances[-1]:.1e}, Lyapunov exponent "
        f"{np.polyfit(times, np.log(distances), 1)[0]:.3f}"
    )

    newtonian = Jet(CASE.changed(flow={"viscosity_ratio": 1}))
    newtonian.run_until(1000)
    before = arrays(newtonian)[0].copy()
    newtonian.run_until(1050)
    say(
        f"Newtonian: u changes by {norm(arrays(newtonian)[0] - before) / norm(before):.1e} of its "
        "norm in 50 time units"
    )


if __name__ == "__main__":
    main()
