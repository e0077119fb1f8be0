"""Small systems on which a careless search for a fixed point ends where stepping does not."""

import numpy as np

import podleap

RATES = np.linspace(0.03, 0.5, 20)


class System:
    """x' = rate(x), seen through `shapes` about `mean`. On several ranks each has some points."""

    def __init__(self, rate, start, dt=0.25, mean=0.0, points=0, dtype=float, comm=None):
        self.rate, self.dt, self.mean, self.comm, self.time = rate, dt, mean, comm, 0.0
        shapes = np.eye(len(start))
        if points:
            shapes = np.linalg.qr(np.random.default_rng(0).normal(size=(points, len(start))))[0]
        rank, size = (comm.rank, comm.size) if comm else (0, 1)
        self.first = len(shapes) * rank // size
        self.shapes = shapes[self.first : len(shapes) * (rank + 1) // size]
        self.q = (mean + self.shapes @ np.array(start, float)).astype(dtype)

    @property
    def x(self):
        mine = self.shapes.T @ (self.q - self.mean)
        return self.comm.allreduce(mine) if self.comm else mine

    def fields(self):
        return [podleap.Field("q", self.q, offset=(self.first,))]

    def stable_dt(self):
        return self.dt

    def resume(self):
        pass

    def step(self, dt):
        x = self.x
        slopes = [self.rate(x)]
        for share in (0.5, 0.5, 1):
            slopes.append(self.rate(x + share * dt * slopes[-1]))
        change = dt / 6 * (slopes[0] + 2 * slopes[1] + 2 * slopes[2] + slopes[3])
        self.q[:] = self.mean + self.shapes @ (x + change)
        self.time += dt

    def stepped(self, time):
        for _ in range(round(time / self.dt)):
            self.step(self.dt)
        return self


def saddle(seed, growth=0.02, **options):
    """It nears x0 = 0, and leaves for the sign of its seed."""

    def rate(x):
        return np.append(growth * x[0] * (1 - x[0] ** 2), -RATES * (x[1:] - 1 - 0.3 * x[0] ** 2))

    return System(rate, [seed, *0 * RATES], **options)


def oscillator(start, subcritical=True, **options):
    """It has a limit cycle of radius 1. If subcritical, the centre attracts within radius 0.5."""

    def rate(x):
        square = x[0] ** 2 + x[1] ** 2
        growth = (1 - square) * (0.2 * (square - 0.25) if subcritical else 0.03)
        return np.array(
            [growth * x[0] - 0.7 * x[1], growth * x[1] + 0.7 * x[0], 0.1 * (square - x[2])]
        )

    return System(rate, start, **options)


def two_wells(start, friction, **options):
    """It swings through both before it stays in one."""
    return System(
        lambda x: np.array([x[1], x[0] - x[0] ** 3 - friction * x[1]]), [start, 0], **options
    )
