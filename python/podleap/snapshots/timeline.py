"""Joins files into runs, and checks that their snapshots are evenly spaced."""

from __future__ import annotations

import numpy as np

from podleap._core import Error
from podleap.arrays import Array, Matrix
from podleap.snapshots.axes import Piece
from podleap.snapshots.names import counted_by
from podleap.snapshots.options import Options

JITTER = 0.02


def _times_like(piece: Piece, first: Piece) -> Array | None:
    """In the units of the first, and from its origin."""
    own, wanted = piece.container.time_units, first.container.time_units
    if piece.times is None or own == wanted or not (own and wanted):
        return piece.times
    import netCDF4

    try:
        return np.asarray(netCDF4.date2num(netCDF4.num2date(piece.times, *own), *wanted), float)
    except ValueError:
        raise Error(
            f"{piece.container.origin} has its times in {own[0]}, but {first.container.origin} in "
            f"{wanted[0]}."
        ) from None


def continues(before: Piece, after: Piece) -> bool:
    """Whether two files that were named one by one belong to one run."""
    if before.snapshots == after.snapshots == 1:
        return True
    later = _times_like(after, before)
    if before.times is None or later is None or before.snapshots < 2:
        return False
    step = before.times[-1] - before.times[-2]
    return bool(abs(later[0] - before.times[-1] - step) <= JITTER * step)


def _check_even(values: Array, origins: list[str], what: str, more_advice: str) -> None:
    steps = np.diff(values.astype(float))
    usual = np.median(steps) if len(steps) > 2 else steps[0]
    rounding = 2 * np.spacing(np.abs(values).max()) if values.dtype.kind == "f" else 0
    odd = ~((np.abs(steps - usual) <= JITTER * usual + rounding) & (steps > 0))
    if not odd.any():
        return
    n = int(odd.argmax())
    if steps[n] <= 0:
        cause = "one is repeated" if steps[n] == 0 else "it goes back"
    else:
        cause = "some are missing" if steps[n] > 1.5 * usual else "they are uneven"
    raise Error(
        f"{origins[n + 1]}: the {what} steps from {values[n]:.10g} to {values[n + 1]:.10g} at "
        f"snapshot {n + 1}, but usually "
        f"by {usual:.6g}: {cause}. Choose an even stretch with --times.{more_advice}"
    )


def timeline(pieces: list[Piece], chosen: range, options: Options) -> tuple[Matrix, float | None]:
    """The times of the chosen snapshots, and their interval."""
    origins = [
        name
        for one in pieces
        for name in one.container.step_names or [one.container.origin] * one.snapshots
    ]
    origins = [origins[row] for row in chosen]
    stated = [times for piece in pieces if (times := _times_like(piece, pieces[0])) is not None]
    times = np.concatenate(stated)[chosen] if len(stated) == len(pieces) else None
    count = np.arange(len(chosen), dtype=float)
    numbers, are_times = counted_by(origins) if times is None else (None, False)
    if are_times:
        times = numbers
    elif numbers is not None and len(numbers) > 2:
        _check_even(numbers, origins, "number in the name", "")
    if options.interval is not None:
        start = chosen.start * options.interval if times is None else float(times[0])
        return start + count * options.interval * chosen.step, options.interval * chosen.step

    if times is None or len(times) < 2:
        return np.array(chosen, float), None
    _check_even(
        times,
        origins,
        "time",
        " Name the parts as separate runs, or give --interval to take them as evenly spaced.",
    )
    # Rounded to what the file can tell, so that 0.1 in float32 is again 0.1.
    digits = 6 if times.dtype.itemsize == 4 else 12
    interval = float(f"{(float(times[-1]) - float(times[0])) / (len(times) - 1):.{digits}g}")
    return float(times[0]) + count * interval, interval
