"""A Coupler's memory and reads on each rank, in bytes per value that the rank owns.

mpiexec -n RANKS python bench/scale.py FOLDER [compact]
"""

import re
import sys
from pathlib import Path

import numpy as np
from mpi4py import MPI

import podleap
from podleap.bench.synthetic import persistence, write_model
from podleap.layout import FieldLayout, Layout

COMM, PATH, SHAPE = MPI.COMM_WORLD, Path(sys.argv[1], "scale"), (400, 200, 200)


def used() -> np.ndarray:
    status, reads = (Path("/proc/self", name).read_text() for name in ("status", "io"))
    found = [re.search(rf"{key}:\s*(\d+)", status + reads) for key in ("RssAnon", "rchar")]
    return np.array([int(match[1]) for match in found]) * [1024, 1] / values.size


if COMM.rank == 0 and not PATH.exists():
    write_model(PATH, Layout([FieldLayout("q", SHAPE)]), persistence(25))
COMM.Barrier()
values = np.ones((SHAPE[0] // COMM.size, *SHAPE[1:]), np.float32)
start, coupler = used(), podleap.Coupler(PATH, COMM)
coupler.set("replay", False)
coupler.set("compact_modes", "compact" in sys.argv[2:])
coupler.bind("q", values, offset=(COMM.rank * len(values), 0, 0))
coupler.check()
opened, time = used(), 0
while coupler.advance(time).kind != "leap":
    time += 1
    values[0, 0, 0] = time
leapt = used()
if COMM.rank == 0:
    print(
        f"{COMM.size} rank(s): holds {opened[0] - start[0]:.1f} once open and "
        f"{leapt[0] - start[0]:.1f} after a leap; "
        f"reads {opened[1] - start[1]:.1f} to open and {leapt[1] - opened[1]:.1f} to leap"
    )
