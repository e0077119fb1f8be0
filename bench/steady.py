"""Solver intervals to within 1e-6 of the steady state: plain stepping, settle, and SciPy's solvers.

    python bench/steady.py FLOW ... [unsteady] [--no-peers]

FLOWS has the names; `four-rolls` needs the environment of examples/dedalus.
SciPy's solvers get several settings for each flow, and are stopped as soon as they are near the
true state, which they could not know. settle has its defaults, and has to find that out by itself.
"""

import contextlib
import sys
import time
import warnings
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import optimize

import podleap
from podleap._core import polymer_root
from podleap.jet import Case, Jet, load_case

TOLERANCE = 1e-6
WITH_PEERS = "--no-peers" not in sys.argv
FROM_REST = {"spin_up": 0, "precision": "float64"}
JET = load_case("jet2d").changed(time=FROM_REST)
KOLMOGOROV = Case.model_validate(
    {
        "flow": {"kind": "kolmogorov", "reynolds": 4, "weissenberg": 1, "viscosity_ratio": 0.5},
        "grid": {"length": 4 * np.pi, "height": 2 * np.pi, "x_cells": 64, "y_cells": 32},
        "time": FROM_REST | {"interval": 1},
    }
)
KOLMOGOROV_3D = KOLMOGOROV.changed(
    flow={"reynolds": 3, "weissenberg": 0.7, "viscosity_ratio": 0.6},
    grid={"x_cells": 32, "y_cells": 16, "z_cells": 8, "span": 2 * np.pi},
)
JET_3D = JET.changed(
    flow={"reynolds": 10, "weissenberg": 5, "viscosity_ratio": 0.9},
    grid={
        "length": 15,
        "height": 10,
        "span": 8,
        "x_cells": 40,
        "y_cells": 24,
        "z_cells": 6,
        "axis_spacing": 0.2,
    },
    time={"step": 0.08, "interval": 2},
)


def arrays_of(solver: Any) -> list[np.ndarray]:
    *velocity, polymer = solver.fields()
    return [one.array for one in velocity] + list(polymer.components.values())


def vector_of(solver: Any) -> np.ndarray:
    return np.concatenate([array.ravel() for array in arrays_of(solver)])


def put(solver: Any, vector: np.ndarray) -> None:
    for array in arrays_of(solver):
        array[...], vector = vector[: array.size].reshape(array.shape), vector[array.size :]
    solver.resume()


def groups_of(solver: Any) -> list[np.ndarray]:
    """The velocity and the polymer's root, each value times the root of its weight."""
    *velocity, polymer = solver.fields()
    root = polymer_root(list(polymer.components.values()), polymer.variable, None, 1, 1)
    roots = [np.sqrt(1 if one.weights is None else one.weights) for one in (*velocity, polymer)]
    scaled = [(one.array * weight).ravel() for one, weight in zip(velocity, roots, strict=False)]
    return [np.concatenate(scaled), root * roots[-1]]


def distance(state: list[np.ndarray], steady: list[np.ndarray]) -> float:
    return max(
        np.linalg.norm(a - b) / np.linalg.norm(b) for a, b in zip(state, steady, strict=True)
    )


def step_through(solver: Any, interval: float) -> None:
    for _ in range(steps := int(np.ceil(interval / solver.stable_dt() - 1e-6))):
        solver.step(interval / steps)


@cache
def steady_state(case: Case) -> np.ndarray:
    podleap.settle(jet := Jet(case), case.time.interval, progress=False)
    return vector_of(jet)


def continued(case: Case, before: float, after: float) -> Jet:
    """From the steady state at another Wi."""
    jet = Jet(case.changed(flow={"weissenberg": after}))
    put(jet, steady_state(case.changed(flow={"weissenberg": before})))
    return jet


def four_rolls() -> Any:
    sys.path.append(str(Path(__file__).parents[1] / "examples" / "dedalus"))
    from kolmogorov import FourRollMill

    return FourRollMill()


FLOWS: dict[str, tuple[Callable[[], Any], float]] = {
    "newtonian": (partial(Jet, JET.changed(flow={"viscosity_ratio": 1, "weissenberg": 1})), 4),
    "wi30": (partial(Jet, JET.changed(flow={"weissenberg": 30})), 4),
    "kolmogorov": (partial(Jet, KOLMOGOROV), 1),
    "jet-continued": (partial(continued, JET, 25, 27), 4),
    "kolmogorov-continued": (partial(continued, KOLMOGOROV, 1, 1.2), 1),
    "jet3d": (partial(Jet, JET_3D), 2),
    "kolmogorov3d": (partial(Jet, KOLMOGOROV_3D), 1),
    "four-rolls": (four_rolls, 0.2),
}
PEERS = {
    optimize.anderson: [
        {"M": depth, "alpha": 1, "w0": 1e-6, "line_search": None} for depth in (10, 20, 40)
    ],
    optimize.newton_krylov: [{"method": "gmres", "inner_maxiter": 60}, {"method": "lgmres"}],
}


class Done(Exception):
    pass


def with_scipy(
    name: str, method: Any, options: dict[str, Any], steady: list[np.ndarray], most: int
) -> tuple[float, str]:
    """The intervals that it takes, or infinity and where it ends."""
    make, interval = FLOWS[name]
    solver, calls, best = make(), 0, (np.inf, np.inf)

    def change(vector: np.ndarray) -> np.ndarray:
        nonlocal calls, best
        put(solver, vector)
        step_through(solver, interval)
        calls, step = calls + 1, vector_of(solver) - vector
        away = distance(groups_of(solver), steady)
        best = min(best, (np.linalg.norm(step) / np.linalg.norm(vector + step), away))
        if away <= TOLERANCE:
            raise Done(calls, "")
        if calls >= most or best[0] < 1e-11:
            kind = "another steady state" if best[0] < 1e-7 and best[1] > 1e-3 else "unfinished"
            raise Done(np.inf, f"{kind}, {best[1]:.0e} away")
        return step

    try:
        with contextlib.suppress(podleap.Error, ValueError, np.linalg.LinAlgError):
            method(change, vector_of(solver), f_tol=1e-300, **options)
    except Done as done:
        return done.args
    return np.inf, "blows up"


def compare(name: str) -> None:
    make, interval = FLOWS[name]
    solver, states = make(), []
    while len(states) < 2 or distance(*states[-2:]) > 1e-10:
        step_through(solver, interval)
        states.append(groups_of(solver))
    steady = states[-1]
    plain = 2 + max(n for n, state in enumerate(states) if distance(state, steady) > TOLERANCE)
    run = podleap.settle(solver := make(), interval, progress=False)
    ours = len(run.distances)
    print(f"{name}: plain {plain}, settle {ours} ({plain / ours:.1f}x), ", end="")
    print(f"{distance(groups_of(solver), steady):.0e} away, settled {run.settled}", flush=True)
    for method, settings in PEERS.items() if WITH_PEERS else ():
        outcomes = [(float(plain), "")]
        for options in settings:
            outcomes.append(with_scipy(name, method, options, steady, int(min(outcomes)[0])))
        print(f"  {method.__name__}: {outcomes[1:]}", flush=True)


def unsteady() -> None:
    for name in ("jet2d", "jet2d-periodic"):
        case = load_case(name).changed(time={"spin_up": 0})
        jet, interval, inside = Jet(case), case.time.interval, [0.0]

        def timed(dt: float, step: Any = jet.step, inside: list[float] = inside) -> None:
            began = time.perf_counter()
            step(dt)
            inside[0] += time.perf_counter() - began

        jet.step = timed
        run = podleap.settle(jet, interval, until=1000 * interval, progress=False)
        plain = inside[0] * 1000 / len(run.distances)
        print(f"{name}: {run}\n  {run.seconds / plain - 1:.1%} more than plain stepping")


warnings.simplefilter("ignore")  # SciPy's anderson warns at every step.
for wanted in (word for word in sys.argv[1:] if not word.startswith("-")):
    unsteady() if wanted == "unsteady" else compare(wanted)
