"""Recordings and default models for the benchmarks of leaps. Each is made once, in FOLDER."""

import sys
from functools import cache
from pathlib import Path

import numpy as np

import podleap
from podleap.jet import Case, Jet, load_case
from podleap.metrics.projection import project_rows
from podleap.snapshots import Snapshots
from podleap.sweep import Sweep

FOLDER = Path(sys.argv[1])
CHAOTIC, PERIODIC, SPATIAL, TURBULENT = map(
    load_case, ("jet2d", "jet2d-periodic", "jet3d", "jet3d-turbulent")
)


class SmallFlow:
    """A solver of one field, by the classical Runge-Kutta scheme."""

    def __init__(self, start: np.ndarray) -> None:
        self.q, self.time = start, -self.spin_up

    def fields(self) -> dict[str, np.ndarray]:
        return {"q": self.q}

    def stable_dt(self) -> float:
        return self.dt

    def resume(self) -> None:
        pass

    def step(self, dt: float) -> None:
        slopes = [self.rate(self.q)]
        for share in (0.5, 0.5, 1):
            slopes.append(self.rate(self.q + share * dt * slopes[-1]))
        self.q += dt * np.average(slopes, axis=0, weights=[1, 2, 2, 1])
        self.time += dt


class Lorenz(SmallFlow):
    interval, dt, spin_up = 0.05, 0.01, 20

    def __init__(self, seed: int) -> None:
        super().__init__(np.random.default_rng(seed).normal([1, 1, 20]))

    def rate(self, q: np.ndarray) -> np.ndarray:
        x, y, z = q
        return np.array([10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z])


class KuramotoSivashinsky(SmallFlow):
    """On a length of 22, with 32 points."""

    interval, dt, spin_up = 1, 0.25, 300
    k = 2 * np.pi / 22 * np.arange(17)

    def __init__(self, seed: int) -> None:
        noise = 0.1 * np.random.default_rng(seed).normal(size=32)
        super().__init__(noise - noise.mean())

    def rate(self, q: np.ndarray) -> np.ndarray:
        return np.fft.irfft(-0.5j * self.k * np.fft.rfft(q * q))

    def step(self, dt: float) -> None:
        """The stiff linear part is exact, for half a step on either side."""
        half = np.exp(0.5 * dt * (self.k**2 - self.k**4))
        self.q[:] = np.fft.irfft(half * np.fft.rfft(self.q))
        super().step(dt)
        self.q[:] = np.fft.irfft(half * np.fft.rfft(self.q))


def recording(name: str, flow: Case | type, snapshots: int, seed: int) -> Path:
    if not (FOLDER / name).exists():
        jet = isinstance(flow, Case)
        podleap.record(
            Jet(flow, seed=seed) if jet else flow(seed),
            FOLDER / name,
            interval=flow.time.interval if jet else flow.interval,
            snapshots=snapshots,
            start=0,
        )
    return FOLDER / name


# Each model's flow, the length and seed of its recording, and the options of its fit.
MODELS = {
    "jet2d": (CHAOTIC, 3000, 21, {}),
    "jet2d-second": (CHAOTIC, 3000, 22, {}),
    "jet3d": (SPATIAL, 2000, 0, {}),
    "turbulent": (TURBULENT, 2000, 0, {}),
    "periodic": (PERIODIC, 1000, 0, {"period": PERIODIC.period}),
    "lorenz": (Lorenz, 3000, 21, {}),
    "ks": (KuramotoSivashinsky, 3000, 21, {}),
}


@cache
def model(name: str) -> podleap.Model:
    if not (path := FOLDER / f"{name}-model").exists():
        *data, options = MODELS[name]
        podleap.fit(recording(f"{name}-recording", *data), output=path, **options)
    return podleap.load(path)


def reference(name: str) -> Path:
    """A run that no model has seen."""
    flow = MODELS[name][0]
    snapshots, seed = {SPATIAL: (1386, 100), TURBULENT: (1000, 100)}.get(flow, (12000, 200))
    return recording(f"{name.partition('-')[0]}-reference", flow, snapshots, seed)


def coefficients_of(data: Snapshots, fitted: podleap.Model) -> np.ndarray:
    return project_rows(fitted, data, np.arange(len(data)), Sweep())


def spun_up(case: Case, seed: int, kind: type[Jet] = Jet) -> Jet:
    name = f"spun-up-{case.grid.z_cells}-{case.flow.weissenberg:g}-{seed}"
    return kind(case, seed=seed).spin_up(FOLDER / name)
