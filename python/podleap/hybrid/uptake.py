"""Checks that what podleap writes into a solver's fields becomes its state."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from podleap._core import Error
from podleap.arrays import Matrix
from podleap.fields import Binding, Field, Polymer
from podleap.parallel import Team

SAMPLED_VALUES = 1024


def sample_of(fields: Sequence[Binding]) -> Matrix:
    arrays = [one.array for one in fields if isinstance(one, Field)]
    arrays += [
        part for one in fields if isinstance(one, Polymer) for part in one.components.values()
    ]
    return np.concatenate(
        [[], *(one.flat[:: one.size // SAMPLED_VALUES | 1] for one in map(np.asarray, arrays))]
    )


def check_uptake(before: Matrix, written: Matrix, after: Matrix, team: Team) -> bool:
    """Collective. Raises if the solver kept its old state. False if the new one is too alike."""
    with np.errstate(all="ignore"):
        parts = (before, written - before, after - before, after - written)
        size, jump, from_old, from_new = np.sqrt(team.sum(np.array([one @ one for one in parts])))
    if not jump > 1e-4 * size:
        return False
    if from_old < 0.01 * from_new:
        raise Error(
            "the solver did not take the state that was written into its fields. Let fields() "
            "return views of its own arrays, or keep what it returns and read it in resume()."
        )
    return True
