"""Do guided rollouts look like the flow? Default models, scored against runs they have not seen.

    python bench/fidelity.py FOLDER jet2d|jet3d|turbulent|lorenz|ks|FILE ...

Of a FILE of snapshots, the first 60% are the recording and the rest the reference.
"""

import sys
from pathlib import Path

import numpy as np

import podleap
from flows import FOLDER, MODELS, coefficients_of, model, reference
from podleap.forecasters.series import cut
from podleap.metrics.likeness import likeness

STEPS, SEEDS, STARTS, MEMBERS = 12000, 5, 200, 16


def model_and_truth(name: str) -> tuple[podleap.Model, np.ndarray]:
    if name in MODELS:
        fitted, data = model(name), podleap.open_snapshots(reference(name))
        return fitted, coefficients_of(data, fitted)
    data, path = podleap.open_snapshots(name), FOLDER / f"{Path(name).stem}-model"
    if not path.exists():
        podleap.fit(data, split=(0.525, 0.075, 0.4), output=path)
    fitted = podleap.load(path)
    return fitted, coefficients_of(data, fitted)[fitted.spans[0][2] :]


def energy_scores(fitted: podleap.Model, truth: np.ndarray) -> np.ndarray:
    """Of ensembles after 1, 5 and 10 steps, over the fluctuation. Lower is better."""
    starts = np.linspace(fitted.window, len(truth) - 10, STARTS).astype(int)
    histories = cut(truth, starts, -fitted.window, 0).repeat(MEMBERS, axis=0)
    members = fitted.rollout(histories, 10, seed=0).reshape(STARTS, MEMBERS, 10, -1)
    error = np.linalg.norm(members - cut(truth, starts, 0, 10)[:, None], axis=3).mean(axis=(0, 1))
    apart = np.linalg.norm(np.diff(members, axis=1), axis=3).mean(axis=(0, 1))
    return ((error - apart / 2) / np.sqrt(truth.var(axis=0).sum()))[[0, 4, 9]]


for name in sys.argv[2:]:
    fitted, truth = model_and_truth(name)
    training = fitted.array("coefficients")[: fitted.spans[0][1]]
    rollouts = fitted.rollout(truth[: fitted.window], STEPS, seed=1, members=SEEDS)
    np.savez(FOLDER / Path(name).stem, rollouts=rollouts, training=training, truth=truth)
    print(f"{name}, {fitted.name}: energy score", energy_scores(fitted, truth).round(3))
    own, guided = (
        likeness(training, training, truth),
        [likeness(one, training, truth) for one in rollouts],
    )
    for key, value in own.items():
        scores = [one[key] for one in guided]
        print(f"  {key:14} training {value:.3f}, guided {min(scores):.3f} to {max(scores):.3f}")
