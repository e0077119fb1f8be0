"""Learning in memory on the chaotic jet: its modes beside the exact POD, its likeness and its cost.

python bench/learning.py FOLDER [SEED ...]
"""

import sys
import time

import numpy as np

import podleap
from flows import CHAOTIC, FOLDER, coefficients_of, reference, spun_up
from podleap.metrics.likeness import likeness
from podleap.snapshots import Snapshots

INTERVAL, LEARNT, LENGTH = CHAOTIC.time.interval, 1000, 12000


def held_energy(model: podleap.Model, data: Snapshots) -> float:
    coefficients = coefficients_of(data, model)
    return float(np.square(coefficients).sum() / model.manifest["pod"]["total_energy"])


for seed in map(int, sys.argv[2:] or [21]):
    jet, folder = spun_up(CHAOTIC, seed), FOLDER / f"learning-{seed}"
    recorder = podleap.Recorder(folder / "recording", interval=INTERVAL, overwrite=True)
    coupler = podleap.Coupler(None)
    coupler.set("interval", INTERVAL)
    for field in jet.fields():
        field.bind_to(coupler)
        field.bind_to(recorder)
    seconds = np.zeros(2)
    while not coupler.modes:
        began = time.perf_counter()
        jet.run_until(jet.time + INTERVAL)
        stepped = time.perf_counter()
        coupler.advance(jet.time)
        seconds += stepped - began, time.perf_counter() - stepped
        recorder.record(jet.time)
    coupler.save_model(folder / "model", overwrite=True)
    model = podleap.load(folder / "model")
    data = podleap.open_snapshots(folder / "recording", times=f"-{LEARNT}:")
    print(f"seed {seed}: a model after {recorder.snapshots} snapshots")
    print(f"  watching and learning cost {seconds[1] / seconds[0]:.1%} of the solver's time")
    exact = podleap.compute_pod(data, model.modes).energy[-1]
    print(f"  its modes hold {held_energy(model, data):.2%} of the energy, exact ones {exact:.2%}")

    truth = coefficients_of(podleap.open_snapshots(reference("jet2d")), model)
    recorded = coefficients_of(data, model)
    run = podleap.run_hybrid(jet, model, jet.time + LENGTH * INTERVAL, progress=False)
    hybrid = run.stages[0].log.coefficients
    np.savez(folder / "coefficients", hybrid=hybrid, training=recorded, truth=truth)
    print(f"  {run.summary['events']}, a defect of {run.summary['defect']:.0e}")
    own, ours = (likeness(one, recorded, truth) for one in (recorded, hybrid))
    for key, value in own.items():
        print(f"  {key:14} record {value:.3f}, hybrid run {ours[key]:.3f}")
