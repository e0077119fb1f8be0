"""Checks that what podleap writes into a solver's fields becomes its state."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from podleap._core import Error
from podleap.arrays import Matrix
from podleap.fields import Binding, Field, Polymer
from podleap.parallel import Team

SAMPLED_VALUES = 1024


Sample = dict[str, Matrix]


def sample_of(fields: Sequence[Binding]) -> Sample:
    arrays = {one.name: one.array for one in fields if isinstance(one, Field)}
    arrays |= {
        f"polymer {name}": part
        for one in fields
        if isinstance(one, Polymer)
        for name, part in one.components.items()
    }
    return {
        name: np.asarray(one).flat[:: np.size(one) // SAMPLED_VALUES | 1]
        for name, one in arrays.items()
    }


def check_uptake(before: Sample, written: Sample, after: Sample, team: Team) -> bool:
    """Collective. Raises if the solver kept an old field. False if the new ones are too alike."""
    squares: dict[str, Matrix] = {}
    with np.errstate(all="ignore"):
        mine = {
            name: np.square(
                [old, written[name] - old, after[name] - old, after[name] - written[name]],
                dtype=float,
            ).sum(axis=1)
            for name, old in before.items()
        }
    for part in team.gather(mine):
        squares |= {name: squares.get(name, 0) + sums for name, sums in part.items()}
    largest = np.sqrt(np.max([sums[0] for sums in squares.values()]))
    telling = False
    for name, sums in squares.items():
        _, jump, from_old, from_new = np.sqrt(sums)
        if jump > 1e-4 * largest:
            telling = True
            if from_old < 0.01 * from_new:
                raise Error(
                    f'the solver did not take the state that was written into "{name}". '
                    "Let fields() return views of its own arrays, or keep what it returns and "
                    "read it in resume()."
                )
    return telling
