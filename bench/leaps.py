"""Hybrid runs of the reference jets, with default settings. Spin-up is in neither clock.

    python bench/leaps.py FOLDER cycles|periodic|chaotic|chaotic-second|other-flows|observing ...

Recordings and models are made in FOLDER when first needed, and kept.
"""

import sys
import time
from functools import cache
from pathlib import Path

import numpy as np

import podleap
from podleap.jet import Case, Jet, load_case
from podleap.metrics.flow import FlowStatistics
from podleap.metrics.jet import JetAxes
from podleap.runs.comparison import EQUAL_COST, HYBRID, TRAINING, compare, moments_of

FOLDER = Path(sys.argv[1])
CHAOTIC, PERIODIC = load_case("jet2d"), load_case("jet2d-periodic")


def recording(name: str, case: Case, snapshots: int, seed: int) -> Path:
    if not (FOLDER / name).exists():
        podleap.record(
            Jet(case, seed=seed),
            FOLDER / name,
            interval=case.time.interval,
            snapshots=snapshots,
            start=0,
        )
    return FOLDER / name


# Each model's recording, and the options of its fit.
MODELS = {
    "model": (("train", CHAOTIC, 3000, 0), {}),
    "second-model": (("second-train", CHAOTIC, 3000, 1), {}),
    "pod-dl": (("train", CHAOTIC, 3000, 0), {"forecaster": "pod-dl", "window": 16}),
    "periodic-model": (("periodic", PERIODIC, 1000, 0), {"period": PERIODIC.period}),
}


@cache
def model(name: str) -> podleap.Model:
    if not (FOLDER / name).exists():
        data, options = MODELS[name]
        podleap.fit(recording(*data), output=FOLDER / name, **options)
    return podleap.load(FOLDER / name)


def spun_up(case: Case, seed: int) -> Jet:
    jet = Jet(case, seed=seed)
    jet.run_until(0)
    return jet


def velocity(jet: Jet) -> np.ndarray:
    return np.concatenate([field.array.ravel() for field in jet.fields()[:2]]).astype(float)


def percentages(values: dict[str, float]) -> str:
    return ", ".join(f"{name} {value:.1%}" for name, value in values.items())


def cycles() -> None:
    """8 DNS and 72 ROM snapshots, with a check of every state that is handed back."""
    for engine in ("native", "torchscript"):
        jet, changes, eigenvalues = spun_up(CHAOTIC, 1), [], []

        def resume(
            jet: Jet = jet, changes: list = changes, eigenvalues: list = eigenvalues
        ) -> None:
            xx, xy, yy = jet.fields()[2].components.values()
            eigenvalues.append(
                np.exp(np.linalg.eigvalsh(np.array([[xx, xy], [xy, yy]], float).T)).min()
            )
            changes.append(Jet.resume(jet))

        jet.resume = resume
        run = podleap.run_hybrid(
            jet,
            model("pod-dl"),
            16000,
            engine=engine,
            settings={"dns_snapshots": 8, "leap_snapshots": 72},
        )
        print(
            engine,
            run.summary["snapshots"],
            run.summary["events"],
            f"smallest eigenvalue of C {min(eigenvalues):.2g}, largest correction "
            f"{max(changes):.1e}",
        )


def periodic() -> None:
    fitted, end = model("periodic-model"), 300 * PERIODIC.period
    hybrid, plain = spun_up(PERIODIC, 1), spun_up(PERIODIC, 1)
    began = time.perf_counter()
    run = podleap.run_hybrid(hybrid, fitted, end)
    middle = time.perf_counter()
    plain.run_until(end)
    seconds = middle - began, time.perf_counter() - middle
    fluctuation = np.sqrt(fitted.array("variance")[0, : len(velocity(plain))].sum())
    error = np.linalg.norm(velocity(hybrid) - velocity(plain)) / fluctuation
    print(
        f"{seconds[0]:.2f} s against {seconds[1]:.1f} s: {seconds[1] / seconds[0]:.1f}x; "
        f"final error {error:.1e}",
        run.summary["events"],
    )


def chaotic(name: str = "model") -> None:
    data = podleap.open_snapshots(recording("reference", CHAOTIC, 12000, 100))
    reference, tables = (moments_of(data), data.layout), []
    for seed in range(11, 16):
        jet, fitted = spun_up(CHAOTIC, seed), model(name)
        began = time.perf_counter()
        run = podleap.run_hybrid(jet, fitted, 16000, settings={"seed": seed})
        seconds, plain = time.perf_counter() - began, spun_up(CHAOTIC, seed)
        control = podleap.run_hybrid(
            plain, fitted, 4 * run.summary["equal_cost_snapshots"], settings={"leap_snapshots": 0}
        )
        tables.append(compare(run, control, reference, JetAxes(0, 1, end=6)).table)
        alarms = sum(
            "unlike" in event["reason"] and event["kind"] == "observe" for event in run.events
        )
        speed_up = 4000 * control.summary["dns_seconds_per_snapshot"] / seconds
        print(
            f"seed {seed}: {speed_up:.1f}x",
            run.summary["events"],
            f"{alarms} alarms outside probation;",
            percentages(tables[-1][HYBRID]["difference"]),
        )
    for row in (HYBRID, EQUAL_COST, TRAINING):
        print(
            f"{row}:",
            percentages(
                {
                    key: np.mean([table[row]["difference"][key] for table in tables])
                    for key in tables[0][row]["difference"]
                }
            ),
        )


def other_flows() -> None:
    """The model of Wi = 100 on other flows, without and with learning."""
    fitted = model("model")
    statistics = FlowStatistics(fitted.layout, fitted.array("weights")[0], JetAxes(0, 1, end=6))
    for weissenberg in (30, 90, 95, 110, 120):
        case = CHAOTIC.changed(flow={"weissenberg": weissenberg})
        run = podleap.run_hybrid(spun_up(case, 1), fitted, 4 * 600)
        print(f"Wi = {weissenberg}:", run.summary["events"], dict(run.summary["reasons"]))
        if weissenberg in (95, 110):
            continue
        run = podleap.run_hybrid(spun_up(case, 1), fitted, 4 * 3000, learn=True)
        own = moments_of(podleap.open_snapshots(recording(f"wi-{weissenberg}", case, 3000, 2)))
        print(
            "  learning:",
            run.summary["snapshots"],
            run.summary["events"],
            [stage.model.name for stage in run.stages],
            percentages(statistics.differences(run.moments, own)),
        )


def observing() -> None:
    jet, coupler, seconds = spun_up(CHAOTIC, 1), podleap.Coupler(model("model")), np.zeros((200, 2))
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
        "cycles": cycles,
        "periodic": periodic,
        "chaotic": chaotic,
        "chaotic-second": lambda: chaotic("second-model"),
        "other-flows": other_flows,
        "observing": observing,
    }
    for wanted in sys.argv[2:]:
        print(f"{wanted}:", flush=True)
        studies[wanted]()
