"""How much a series of coefficients looks like the flow, beyond its mean and RMS."""

from __future__ import annotations

import numpy as np
from scipy.spatial.distance import cdist
from scipy.stats import wasserstein_distance

from podleap.arrays import Matrix

LEADING_MODES = 5
TAIL = 0.01
MOST_PROBES, MOST_NEIGHBOURS = 500, 20_000


def _thinned(states: Matrix, most: int) -> Matrix:
    return states[:: len(states) // most + 1]


def _gap(states: Matrix, cloud: Matrix) -> float:
    """The median distance from a state to the nearest one of the cloud."""
    table = cdist(_thinned(states, MOST_PROBES), _thinned(cloud, MOST_NEIGHBOURS))
    return float(np.median(table.min(axis=1)))


def likeness(series: Matrix, recording: Matrix, solver: Matrix | None) -> dict[str, float | None]:
    """Scores (snapshots, modes) against a run of the solver that the model has not seen, or else
    against its recording. docs/hybrid.md defines them."""
    truth = recording if solver is None else solver
    sizes, true_sizes = (np.sqrt(np.square(one).sum(axis=1)) for one in (series, truth))
    bends, true_bends = (np.square(np.diff(one, 2, axis=0)).mean() for one in (series, truth))
    shifts = [
        wasserstein_distance(series[:, mode], truth[:, mode]) / truth[:, mode].std()
        for mode in range(min(LEADING_MODES, truth.shape[1]))
    ]
    early, late = np.array_split(recording, 2)
    new_state_gap = _gap(late, early) if solver is None else _gap(solver, recording)
    # A periodic flow has no new states, and these ratios would be of round-off.
    has_new_states = new_state_gap > 1e-3 * true_sizes.mean()
    return {
        "distribution": float(np.mean(shifts)),
        "largest": float(sizes.max() / true_sizes.max()),
        "tail": float((sizes > np.quantile(true_sizes, 1 - TAIL)).mean() / TAIL),
        "roughness": float(np.sqrt(bends / true_bends)),
        "off_attractor": _gap(series, solver) / _gap(recording, solver)
        if solver is not None and has_new_states
        else None,
        "novelty": _gap(series, recording) / new_state_gap if has_new_states else None,
    }
