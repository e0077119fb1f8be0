"""Small solvers whose right behaviour is known."""

import numpy as np

import podleap

ANGLES = np.arange(32) * np.pi / 16
WAVE, SLOW = np.exp(1j * ANGLES), np.cos(3 * ANGLES)


class Solver:
    interval, dt, time = 0.5, 0.5, 0.0

    def fields(self):
        return [podleap.Field("q", self.q)]

    def stable_dt(self):
        return self.dt

    def resume(self):
        pass

    def step(self, dt):
        self.advance(dt)
        self.time += dt

    def run_until(self, end):
        while self.time < end - 1e-9:
            self.step(self.dt)
        return self

    def fit(self, folder, snapshots=600, start=None, **options):
        podleap.record(
            self, folder / "run", interval=self.interval, snapshots=snapshots, start=start
        )
        return podleap.fit(folder / "run", **{"forecaster": "linear"} | options)


class Cycle(Solver):
    """A wave on a limit cycle, and a second shape whose size obeys `slow_rate`."""

    def __init__(self, frequency=1.0, slow=0.0, slow_rate=lambda slow: 0.0, kick=0.0):
        self.frequency, self.slow_rate, self.kick = frequency, slow_rate, kick
        self.q, self.rng = WAVE.real + slow * SLOW, np.random.default_rng(0)

    @property
    def slow(self):
        return self.q @ SLOW / 16

    def advance(self, dt):
        wave = self.q @ WAVE.conj() / 16
        wave *= np.exp(dt * (0.3 * (1 - abs(wave) ** 2) + 1j * self.frequency))
        wave += self.kick * dt**0.5 * complex(*self.rng.normal(size=2))
        self.q[:] = (wave * WAVE).real + (self.slow + dt * self.slow_rate(self.slow)) * SLOW


class Multistep(Cycle):
    """Second-order Adams-Bashforth, which restarts with an Euler step."""

    dt, earlier = 0.05, None

    def resume(self):
        self.earlier = None

    def advance(self, dt):
        wave = self.q @ WAVE.conj() / 16
        rate = wave * (0.3 * (1 - abs(wave) ** 2) + 1j * self.frequency)
        wave += dt * (rate if self.earlier is None else 1.5 * rate - 0.5 * self.earlier)
        self.q[:], self.earlier = (wave * WAVE).real, rate


class Forced(Solver):
    """It relaxes towards a wave that is driven with this period."""

    def __init__(self, period):
        self.period, self.q = period, np.zeros(32)

    def advance(self, dt):
        self.q += dt * (np.cos(ANGLES - 2 * np.pi * self.time / self.period) - self.q)


class Pulse(Solver):
    """A narrow bump of concentration that travels round a ring."""

    def __init__(self, width):
        self.q = np.exp((np.cos(np.arange(256) * np.pi / 128) - 1) / width**2) + 1e-6

    def advance(self, dt):
        self.q[:] = np.fft.irfft(np.fft.rfft(self.q) * np.exp(-1j * dt * np.arange(129)))


class Lorenz(Solver):
    interval, dt = 0.05, 0.0125

    def __init__(self, seed=0):
        self.q = np.random.default_rng(seed).normal([1, 1, 20])

    def rate(self, x, y, z):
        return np.array([10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z])

    def advance(self, dt):
        self.q += dt * self.rate(*(self.q + dt / 2 * self.rate(*self.q)))


class VanDerPol(Solver):
    """A ring of coupled oscillators, whose cycle has many harmonics."""

    interval, dt = 0.25, 0.05

    def __init__(self):
        self.q = np.array([2 + 0.3 * np.cos(ANGLES), 0 * ANGLES])

    def rate(self, q):
        x, v = q
        pull = 1.5 * (1 - x * x) * v - (1 + 0.3 * np.cos(ANGLES)) * x
        return np.array([v, pull]) + 6 * (np.roll(q, 1, 1) + np.roll(q, -1, 1) - 2 * q)

    def advance(self, dt):
        self.q += dt * self.rate(self.q + dt / 2 * self.rate(self.q))
