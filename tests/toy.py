"""A host whose exact solution is known: each point turns about its mean at one of three rates."""

import numpy as np

import podleap

SHAPE = (6, 4)
INTERVAL = 0.5
RATES = np.array([0.7, 1.1, 1.9])
NAMES = ("u", "v", "xx", "xy", "yy")
MEAN = np.array([1.0, -0.5, 3.0, 0.0, 3.0])[:, None, None]


def exact(time, amplitude=1.0):
    """(5, *SHAPE): the velocity, then the root of the conformation tensor."""
    i, j = np.indices(SHAPE)
    turn = amplitude * (0.3 + 0.1 * j) * np.exp(1j * (RATES[i % 3] * time + i + 2 * j))
    return MEAN + np.stack([turn.real, turn.imag, turn.real, turn.imag, -turn.real])


class Toy:
    def __init__(self, comm=None, amplitude=1.0, time=0.0):
        self.comm, self.time, self.resumed = comm, time, 0
        rank, size = (comm.rank, comm.size) if comm else (0, 1)
        self.rows = slice(SHAPE[0] * rank // size, SHAPE[0] * (rank + 1) // size)
        self.padded = np.pad(
            exact(time, amplitude)[:, self.rows], ((0, 0), (1, 1), (1, 1)), constant_values=np.nan
        )
        self.state = self.padded[:, 1:-1, 1:-1]
        self.steps = np.zeros(self.state.shape[1:], np.float32)

    def fields(self):
        arrays, offset = dict(zip(NAMES, self.state, strict=True)), (self.rows.start, 0)
        velocity = [podleap.Field(name, arrays.pop(name), offset=offset) for name in "uv"]
        return [
            *velocity,
            podleap.Polymer("root", arrays, offset=offset),
            podleap.Passenger("steps", self.steps, offset=offset),
        ]

    def stable_dt(self):
        return 0.3

    def step(self, dt):
        factor = np.exp(1j * dt * RATES[np.arange(SHAPE[0])[self.rows] % 3])[:, None]
        u, v, xx, xy, _ = self.state - MEAN
        velocity, polymer = (u + 1j * v) * factor, (xx + 1j * xy) * factor
        self.state[...] = MEAN + np.stack(
            [velocity.real, velocity.imag, polymer.real, polymer.imag, -polymer.real]
        )
        self.steps += 1
        self.time += dt

    def advance_passengers(self, start, end, fields_at):
        self.steps += 2 * round((end - start) / INTERVAL)

    def resume(self):
        self.resumed += 1

    def bind(self, host):
        for field in self.fields():
            field.bind_to(host)
        return host

    def couple(self, model, engine="auto", **settings):
        coupler = self.bind(podleap.Coupler(model, self.comm, engine))
        for key, value in ({"frozen": "steps"} | settings).items():
            coupler.set(key, value)
        return coupler

    def sample(self, coupler, until=np.inf):
        """Steps to the next sampling time, and advances."""
        self.step(coupler.limit_step(self.time, self.stable_dt()))
        while not coupler.due(self.time):
            self.step(coupler.limit_step(self.time, self.stable_dt()))
        event = coupler.advance(self.time, until)
        self.time = event.time
        return event

    def run_to(self, kind, coupler, until=np.inf):
        """Replays do not count."""
        for _ in range(500):
            if (event := self.sample(coupler, until)).kind == kind and not event.replay:
                return event
        raise AssertionError(f"no {kind}; the last reason was: {event.reason}")


def noisy_waves(snapshots=400, seed=0):
    """Fields whose coefficients are a damped, randomly driven oscillation."""
    rng = np.random.default_rng(seed)
    turns, state = (
        0.95 * np.exp(1j * np.array([0.3, 0.55, 0.9])),
        np.zeros((snapshots + 100, 3), complex),
    )
    for n in range(1, len(state)):
        state[n] = turns * state[n - 1] + 0.2 * (rng.normal(size=3) + 1j * rng.normal(size=3))
    shapes = np.random.default_rng(99).normal(size=(6, 2, 9, 7))
    fields = np.einsum("tm,mcxy->ctxy", state[100:].view(float), shapes) + 0.01 * rng.normal(
        size=(2, snapshots, 9, 7)
    )
    return {"u": 2 + fields[0], "v": fields[1]}
