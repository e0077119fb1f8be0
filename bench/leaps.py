"""Hybrid runs of the reference jets, with default settings. Spin-up is in neither clock.

    python bench/leaps.py FOLDER periodic|jet2d|jet2d-second|jet3d|replay|alarms|observing ...

Recordings and models are made in FOLDER when first needed, and kept.
"""

import sys
import time

import numpy as np

import podleap
from flows import CHAOTIC, FOLDER, MODELS, PERIODIC, model, reference, spun_up
from podleap.jet import Case, Jet
from podleap.results.samples import EQUAL_COST, HYBRID, TRAINING


def velocity(jet: Jet) -> np.ndarray:
    return np.concatenate([field.array.ravel() for field in jet.fields()[:2]]).astype(float)


def percentages(values: dict[str, float]) -> str:
    return ", ".join(f"{name} {value:.1%}" for name, value in values.items())


def periodic() -> None:
    fitted, end = model("periodic"), 300 * PERIODIC.period
    hybrid, plain = spun_up(PERIODIC, 1), spun_up(PERIODIC, 1)
    began = time.perf_counter()
    run = podleap.run_hybrid(hybrid, fitted, end)
    middle = time.perf_counter()
    plain.run_until(end)
    seconds = middle - began, time.perf_counter() - middle
    fluctuation = np.sqrt(fitted.array("variance")[0, : len(velocity(plain))].sum())
    error = np.linalg.norm(velocity(hybrid) - velocity(plain)) / fluctuation
    print(
        f"{seconds[0]:.2f} s against {seconds[1]:.1f} s: {seconds[1] / seconds[0]:.1f}x, and "
        f"{run.summary['speed_up_with_training']:.1f}x with training; final error {error:.1e}",
        run.summary["events"],
    )


def chaotic(name: str, lengths: tuple[int, ...], seeds: range) -> None:
    case, fitted = MODELS[name][0], model(name)
    interval, span = fitted.interval, (2,) if case.grid.z_cells > 1 else ()
    axes = {
        "streamwise": 0,
        "cross_stream": 1,
        "homogeneous": span,
        "jet_end": 25 if name == "turbulent" else 6,
    }
    print(fitted.name, fitted.manifest["cost"])
    for snapshots in lengths:
        tables = []
        for seed in seeds:
            jet, began = spun_up(case, seed), time.perf_counter()
            run = podleap.run_hybrid(jet, fitted, interval * snapshots, settings={"seed": seed})
            seconds = time.perf_counter() - began
            control = podleap.run_hybrid(
                spun_up(case, seed),
                fitted,
                interval * run.summary["equal_cost_snapshots"],
                settings={"leap_snapshots": 0},
            )
            report = podleap.report_run(
                run,
                FOLDER / f"{name}-report",
                control=control,
                reference=reference(name),
                overwrite=True,
                **axes,
            )
            tables.append(report["statistics"])
            cost = fitted.manifest["cost"]
            each = control.summary["dns_seconds_per_snapshot"]
            training = each * cost["snapshots"] + cost["fit_seconds"]
            print(
                f"{snapshots} snapshots, seed {seed}: {snapshots * each / seconds:.1f}x, and "
                f"{snapshots * each / (seconds + training):.2f}x with training;",
                run.summary["events"],
                percentages(tables[-1][HYBRID]["difference"]),
                {key: round(value, 2) for key, value in report["likeness"][HYBRID].items()},
                flush=True,
            )
        for row in (HYBRID, EQUAL_COST, TRAINING):
            rows = [table[row]["difference"] for table in tables]
            means = {key: np.mean([one[key] for one in rows]) for key in rows[0]}
            print(f"{row}, {tables[0][row]['snapshots']} snapshots:", percentages(means))


class WithoutResume(Jet):
    def resume(self) -> None:
        if self.time < 0:  # Its constructor needs it.
            super().resume()


class IgnoringLeaps(Jet):
    def step(self, dt: float) -> None:
        super().step(dt)
        self.own = {name: values.copy() for name, values in self.state.items()}

    def resume(self) -> None:
        for name, values in getattr(self, "own", {}).items():
            self.state[name][...] = values
        super().resume()


def replay() -> None:
    """The model of Wi = 100 and Re = 20, on solvers that should leap and that should not."""
    solvers: dict[str, tuple[Case, type[Jet]]] = {
        "the same": (CHAOTIC, Jet),
        "float64": (CHAOTIC.changed(time={"precision": "float64"}), Jet),
        "half the step": (CHAOTIC.changed(time={"step": 0.02}), Jet),
        "Wi = 99": (CHAOTIC.changed(flow={"weissenberg": 99}), Jet),
        "Wi = 101": (CHAOTIC.changed(flow={"weissenberg": 101}), Jet),
        "Re = 19.8": (CHAOTIC.changed(flow={"reynolds": 19.8}), Jet),
        "Re = 20.2": (CHAOTIC.changed(flow={"reynolds": 20.2}), Jet),
        "no resume": (CHAOTIC, WithoutResume),
        "ignores leaps": (CHAOTIC, IgnoringLeaps),
    }
    for name, (case, kind) in solvers.items():
        jet = kind(case, seed=1)
        jet.run_until(0)
        try:
            run = podleap.run_hybrid(jet, model("jet2d"), 4 * 1200)
        except podleap.Error as error:
            print(f"{name}: {error}")
            continue
        defects = [one["defect"] for one in run.events if one["reason"] == "the end of a replay"]
        print(
            f"{name}: {len(defects)} replays, defect {min(defects):.0e} to {max(defects):.0e}",
            run.summary["events"],
            flush=True,
        )


def alarms() -> None:
    run = podleap.run_hybrid(spun_up(CHAOTIC, 1), model("jet2d"), 4 * 205_000)
    print(run, run.summary["reasons"], sep="\n")


def observing() -> None:
    jet, coupler, seconds = spun_up(CHAOTIC, 1), podleap.Coupler(model("jet2d")), np.zeros((200, 2))
    coupler.set("leap_snapshots", 0)
    for field in jet.fields():
        field.bind_to(coupler)
    for row in seconds:
        began = time.perf_counter()
        jet.run_until(jet.time + 4)
        middle = time.perf_counter()
        coupler.advance(jet.time)
        row[:] = middle - began, time.perf_counter() - middle
    solver, observer = np.median(seconds, axis=0)
    print(
        f"observing takes {1e3 * observer:.2f} ms of {1e3 * solver:.1f} ms a snapshot: "
        f"{observer / solver:.2%}"
    )


if __name__ == "__main__":
    studies = {
        "periodic": periodic,
        "jet2d": lambda: chaotic("jet2d", (4000, 16000), range(11, 16)),
        "jet2d-second": lambda: chaotic("jet2d-second", (4000, 16000), range(11, 16)),
        "jet3d": lambda: chaotic("jet3d", (4000,), range(11, 12)),
        "turbulent": lambda: chaotic("turbulent", (4000,), range(11, 12)),
        "replay": replay,
        "alarms": alarms,
        "observing": observing,
    }
    for wanted in sys.argv[2:]:
        print(f"{wanted}:", flush=True)
        studies[wanted]()
