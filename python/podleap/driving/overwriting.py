"""Makes sure that a state written into a solver's fields becomes its own.

A rollback does not reach a solver whose `fields()` are copies, so even a replay would spoil its
run. Here the fields can be asked for again, which shows that before a single step is taken.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from podleap import _core
from podleap.arrays import Matrix
from podleap.driving.stepper import Stepper
from podleap.fields import Binding, bound_arrays

SAMPLED_VALUES = 1024
Samples = dict[str, Matrix]


def samples_of(fields: Sequence[Binding]) -> Samples:
    return {
        name: np.asarray(one).flat[:: np.size(one) // SAMPLED_VALUES | 1].astype(float)
        for name, one in bound_arrays(fields).items()
    }


def jump(
    stepper: Stepper,
    time: float,
    fields: Sequence[Binding],
    before: Samples,
    *,
    restored: bool = False,
) -> None:
    """Collective. Lets the solver resume from `fields`, which held `before` until just now."""
    written = samples_of(fields)
    round_off = 1e-4 * max(map(np.linalg.norm, written.values()), default=0)
    stepper.jump_to(time, from_checkpoint=restored)
    with stepper.team.together(), np.errstate(all="ignore"):
        for name, after in samples_of(stepper.show_fields()).items():
            lost = np.linalg.norm(after - written[name])
            if lost > round_off and np.linalg.norm(after - before[name]) < 0.01 * lost:
                raise _core.Error(
                    f'the solver did not take the state that was written into "{name}". '
                    "Let fields() return views of its own arrays, or keep what it returns and "
                    "read it in resume()."
                )


def restore(
    stepper: Stepper, checkpoint: _core.Checkpoint, coupler: _core.Coupler | None = None
) -> None:
    fields = stepper.show_fields(checkpoint)
    before = samples_of(fields)
    jump(stepper, checkpoint.restore(coupler), fields, before, restored=True)
