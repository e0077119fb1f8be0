"""Inertial particles ride through the leaps of the chaotic jet. See ../README.md.

They were not in the recording. A plain run then carries them too, for comparison.
"""

import argparse
import time
from collections.abc import Callable

import numpy as np
from mpi4py import MPI
from scipy.ndimage import map_coordinates

import podleap
from podleap.fields import Binding
from podleap.jet import Case, Jet, load_case

SOURCE, STOKES_TIME = (1.0, 0.0), 2.0
STEP, LIFE = 0.5, 40.0
BATCHES = 20
AGES = np.arange(1, round(LIFE / STEP) + 1) * STEP


class DustyJet(Jet):
    """One particle leaves the source every STEP, and is dragged along by the flow."""

    def __init__(self, case: Case, seed: int, end: float) -> None:
        super().__init__(case, MPI.COMM_SELF, seed)
        self.end = end
        self.position = np.repeat(np.array(SOURCE)[:, None], len(AGES), axis=1)  # youngest first
        self.velocity = np.zeros_like(self.position)
        self.sums = np.zeros((BATCHES, 3, len(AGES)))  # of 1, y and y^2, by batch of time and age
        self.flow = {one.name: one for one in super().fields()[:2]}

    def fields(self) -> list[Binding]:
        names = ("position", "velocity", "sums")
        return [*super().fields(), *(podleap.Passenger(one, getattr(self, one)) for one in names)]

    def step(self, dt: float) -> None:
        start = self.time
        super().step(dt)
        own = {name: field.array for name, field in self.flow.items()}
        self.advance_passengers(start, self.time, lambda *_: own)

    def advance_passengers(self, start: float, end: float, fields_at: Callable[..., dict]) -> None:
        """podleap calls this after each leap, with the forecast fields at any time inside it."""
        first, last = (int(np.floor(one / STEP + 1e-6)) for one in (start, end))
        for number in range(max(first, 0) + 1, last + 1):
            self.move_particles(number * STEP, fields_at(number * STEP, "u", "v"))

    def move_particles(self, now: float, flow: dict[str, np.ndarray]) -> None:
        fluid = np.empty_like(self.velocity)
        for row, (name, field) in zip(fluid, self.flow.items(), strict=True):
            places = [
                np.interp(coordinate, line, np.arange(len(line)))
                for coordinate, line in zip(self.position, field.coordinates, strict=True)
            ]
            map_coordinates(flow[name], places, row, order=1)
        self.velocity += (fluid - self.velocity) * -np.expm1(-STEP / STOKES_TIME)
        self.position += STEP * self.velocity
        if now > LIFE:
            batch = min(int(BATCHES * now / self.end), BATCHES - 1)
            self.sums[batch] += self.position[1] ** np.arange(3)[:, None]
        self.position[:, 1:], self.position[:, 0] = self.position[:, :-1].copy(), SOURCE
        self.velocity[:, 1:], self.velocity[:, 0] = self.velocity[:, :-1].copy(), 0

    def dispersion(self) -> tuple[np.ndarray, np.ndarray]:
        """The standard deviation of y at each age, and its standard error by the jackknife."""
        count, first, second = np.moveaxis(self.sums.sum(axis=0) - self.sums, 1, 0)
        leaving_one = np.sqrt(second / count - (first / count) ** 2)
        return leaving_one.mean(axis=0), np.sqrt((BATCHES - 1) * leaving_one.var(axis=0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="fitted on a recording of the case")
    parser.add_argument("--case", default="jet2d")
    parser.add_argument("--snapshots", type=int, default=4000)
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_args()
    case = load_case(given.case)
    end = given.snapshots * case.time.interval

    jets, seconds = {}, {}
    for name in ("hybrid", "plain"):
        jet = jets[name] = DustyJet(case, given.seed, end)
        jet.run_until(0)
        began = time.perf_counter()
        if name == "hybrid":
            print(podleap.run_hybrid(jet, given.model, end, settings={"seed": given.seed}))
        else:
            jet.run_until(end)
        seconds[name] = time.perf_counter() - began

    # Leaps add no evidence, so the hybrid run also has the error of the recording that guides it.
    recorded = len(podleap.load(given.model).array("times"))
    results = {name: np.array(jet.dispersion()) for name, jet in jets.items()}
    results["hybrid"][1] *= np.sqrt(1 + given.snapshots / recorded)
    print("The particles' spread across the jet, with its standard error:")
    for age in np.searchsorted(AGES, [5, 10, 20, 40]):
        cells = ("{} {:.4f} +- {:.4f}".format(name, *one[:, age]) for name, one in results.items())
        print(f"  age {AGES[age]:2g}:", ", ".join(cells))
    print(
        f"With leaps {seconds['hybrid']:.1f} s, without {seconds['plain']:.1f} s: "
        f"a gain of {seconds['plain'] / seconds['hybrid']:.1f}."
    )


if __name__ == "__main__":
    main()
