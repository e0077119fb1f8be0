"""What drives and what disturbs each kind of flow."""

from __future__ import annotations

import numpy as np

from podleap.arrays import Array
from podleap.jet.case import Case

DISTURBANCE = 0.05
DISTURBED_SPAN_MODES = 4


def body_force(case: Case, y: Array) -> Array | None:
    """Along x. For Oldroyd-B it sustains a bulk velocity of 1, or u = cos(2 pi y / height)."""
    height, reynolds = case.grid.height, case.flow.reynolds
    if case.flow.kind == "channel":
        return np.full_like(y, 12 / (reynolds * height**2))
    if case.flow.kind == "kolmogorov":
        wavenumber = 2 * np.pi / height
        return np.asarray(wavenumber**2 / reynolds * np.cos(wavenumber * y))
    return None


def initial_v(case: Case, x: Array, y: Array, z: Array, seed: int) -> Array:
    """The flows between walls start from rest, and the others from this, once projected."""
    rng = np.random.default_rng(seed)
    shift = rng.uniform(-0.5, 0.5, 2) if seed else (0, 0)
    if case.is_jet:
        shape = np.exp(-((x - 4 - shift[0]) ** 2 + (y - shift[1]) ** 2) / 4)
    else:
        shape = (case.flow.kind == "kolmogorov") * np.sin(
            2 * np.pi * x / case.grid.length + shift[0]
        )
    waves = np.ones_like(z)
    for mode in range(1, min(DISTURBED_SPAN_MODES, case.grid.z_cells // 2) + 1):
        waves += np.cos(2 * np.pi * (mode * z / case.grid.span + rng.uniform())) / (2 * mode)
    return np.asarray(DISTURBANCE * shape * waves)
