"""Pulsating Oldroyd-B channel flow, coupled to podleap. See ../README.md.

This one also keeps its own output, at times of its own, across leaps and rollbacks.
"""

import argparse

import numpy as np
from mpi4py import MPI

import podleap

COMM = MPI.COMM_WORLD
CELLS, VISCOSITY, MODULUS, PERIOD = 32, 0.5, 0.5, 2.0
H = 2 / CELLS
OUTPUT_EVERY = 0.25


class Channel:
    """The solver knows nothing of podleap. Its arrays have one halo cell at each end."""

    def __init__(self) -> None:
        self.first = COMM.rank * CELLS // COMM.size
        self.state = np.zeros(((COMM.rank + 1) * CELLS // COMM.size - self.first + 2, 4))
        self.u, self.xx, self.xy, self.yy = self.state.T
        self.xx[:] = self.yy[:] = 1

    def fill_halos(self) -> None:
        q = self.state
        below = COMM.rank - 1 if COMM.rank > 0 else MPI.PROC_NULL
        above = COMM.rank + 1 if COMM.rank < COMM.size - 1 else MPI.PROC_NULL
        q[[0, -1]] = q[[1, -2]] * [-1, 1, 1, 1]
        COMM.Sendrecv(q[-2], above, recvbuf=q[0], source=below)
        COMM.Sendrecv(q[1], below, recvbuf=q[-1], source=above)

    def stable_dt(self) -> float:
        return 0.0035 / (1 + 0.2 * COMM.allreduce(float(self.u[1:-1].max()), MPI.MAX))

    def step(self, t: float, dt: float) -> None:
        u, xx, xy, yy = self.state.T.copy()
        push = 2 + 3 * np.sin(2 * np.pi * t / PERIOD)
        shear = (u[2:] - u[:-2]) / (2 * H)
        self.u[1:-1] += dt * (
            push + VISCOSITY * np.diff(u, 2) / H**2 + MODULUS * (xy[2:] - xy[:-2]) / (2 * H)
        )
        self.xx[1:-1] += dt * (2 * xy[1:-1] * shear + 1 - xx[1:-1])
        self.xy[1:-1] += dt * (yy[1:-1] * shear - xy[1:-1])
        self.yy[1:-1] += dt * (1 - yy[1:-1])
        self.fill_halos()


def mean(interior: np.ndarray) -> float:
    return COMM.allreduce(float(interior.sum())) / CELLS


def bind(host: podleap.Coupler | podleap.Recorder, flow: Channel) -> None:
    host.bind("u", flow.u[1:-1], offset=(flow.first,))
    host.bind_polymer(
        "conformation", xx=flow.xx[1:-1], xy=flow.xy[1:-1], yy=flow.yy[1:-1], offset=(flow.first,)
    )


def record(flow: Channel, path: str) -> None:
    recorder = podleap.Recorder(path, COMM, interval=0.1, start=20)
    bind(recorder, flow)
    recorder.check()
    t = 0.0
    while t < 80 - 1e-9:
        dt = recorder.limit_step(t, flow.stable_dt())
        flow.step(t, dt)
        t += dt
        recorder.record(t)


def leap(flow: Channel, model: str, engine: str, rejections: int) -> list[tuple[float, float, str]]:
    """Returns the time, flow rate and source of each line of output."""
    coupler = podleap.Coupler(model, COMM, engine)
    bind(coupler, flow)
    t, end, leaps, leapt = 0.0, 200.0, 0, False
    output: list[tuple[float, float, str]] = []
    forecast = np.empty_like(flow.u[1:-1])

    def next_output() -> float:
        return OUTPUT_EVERY * (len(output) + 1)

    while t < end - 1e-9:
        dt = coupler.limit_step(t, flow.stable_dt())
        before = flow.u[1:-1].copy()
        flow.step(t, dt)
        t += dt
        if next_output() <= t + 1e-9:
            output.append(
                (
                    next_output(),
                    mean(flow.u[1:-1] + (t - next_output()) / dt * (before - flow.u[1:-1])),
                    "DNS",
                )
            )
        if not coupler.due(t):
            continue
        if leapt and rejections > 0:  # A solver would do so on a check of its own.
            rejections -= 1
            coupler.reject()
        event = coupler.advance(t, until=end)
        if event.overwritten:
            t = event.time
            flow.fill_halos()
        leapt = event.kind == "leap" and not event.replay
        if leapt:
            while next_output() <= t + 1e-9:
                coupler.fields_at(next_output(), {"u": forecast})
                output.append((next_output(), mean(forecast), "ROM"))
        elif event.kind == "rollback":
            output = [line for line in output if line[0] <= t + 1e-9]
        leaps += event.kind == "commit"

    u, xx = mean(flow.u[1:-1]), mean(flow.xx[1:-1])
    if COMM.rank == 0:
        print(f"leaps {leaps}, mean u {u:.6f}, mean Cxx {xx:.6f}")
    return output


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=["record", "leap"])
    parser.add_argument("path", help="the recording to write, or the model to read")
    parser.add_argument("engine", nargs="?", default="auto")
    parser.add_argument("--output", help="a file for the flow rate")
    parser.add_argument("--reject", type=int, default=0, help="how many leaps to roll back")
    given = parser.parse_args()
    if given.task == "record":
        record(Channel(), given.path)
        return
    output = leap(Channel(), given.path, given.engine, given.reject)
    if given.output and COMM.rank == 0:
        np.savetxt(given.output, output, fmt="%s")


if __name__ == "__main__":
    main()
