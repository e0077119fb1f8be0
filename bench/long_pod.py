"""The POD of ever more snapshots of 20,000 points, beside PROPACK and a float64 Gram matrix.

    [mpiexec -n 2] python bench/long_pod.py SNAPSHOTS[:MODES[:SPECTRUM]]...

Each line has the seconds on one core a rank, and the worst relative difference of a singular value
from the Gram matrix's, or from float64 PROPACK where that is too large. Peers run on one rank.
"""

import sys
import time

import numpy as np
import scipy.linalg
import scipy.sparse.linalg
from mpi4py import MPI
from threadpoolctl import threadpool_limits

from podleap.pod import compute_pod

POINTS, RANK, LARGEST_GRAM = 20_000, 900, 3000
NUMBERS = np.arange(1, RANK + 1)


def spectra(modes: int) -> dict[str, np.ndarray]:
    steep = 1e-4 ** ((NUMBERS - 1) / (modes - 1)) + 1e-7
    return {"gentle": NUMBERS**-0.8, "steep": steep, "flat": np.linspace(1, 0.5, RANK)}


def with_podleap(snapshots: np.ndarray, modes: int) -> np.ndarray:
    return compute_pod({"q": snapshots}, modes, comm=MPI.COMM_WORLD, memory="4G").singular_values


def with_propack(snapshots: np.ndarray, modes: int) -> np.ndarray:
    centred = snapshots - snapshots.mean(axis=0)
    return scipy.sparse.linalg.svds(centred, modes, solver="propack", rng=0)[1][::-1]


def with_propack64(snapshots: np.ndarray, modes: int) -> np.ndarray:
    return with_propack(snapshots.astype(float), modes)


def with_gram(snapshots: np.ndarray, modes: int) -> np.ndarray:
    centred, size = snapshots - snapshots.mean(axis=0, dtype=float), len(snapshots)
    squares, vectors = scipy.linalg.eigh(
        centred @ centred.T, subset_by_index=(size - modes, size - 1)
    )
    _modes = vectors.T @ centred
    return np.sqrt(squares[::-1])


def race(count: int, modes: int, name: str, spectrum: np.ndarray) -> None:
    rng = np.random.default_rng(0)
    left = rng.standard_normal((count, RANK), np.float32) * spectrum.astype(np.float32)
    snapshots = left @ rng.standard_normal((RANK, POINTS), np.float32)
    peers = [with_propack, with_propack64, *[with_gram] * (count <= LARGEST_GRAM)]
    results = {}
    MPI.COMM_WORLD.Barrier()
    for contender in [with_podleap, *peers * (MPI.COMM_WORLD.size == 1)]:
        began = time.perf_counter()
        try:
            values = contender(snapshots, modes)
        except np.linalg.LinAlgError:
            values = np.full(modes, np.nan)
        results[contender.__name__[5:]] = time.perf_counter() - began, values
    exact = results.get("gram", results.get("propack64", (0, np.nan)))[1]
    cells = (
        f"{who} {seconds:.2f} s, {np.abs(values / exact - 1).max():.0e}"
        for who, (seconds, values) in results.items()
    )
    if MPI.COMM_WORLD.rank == 0:
        print(f"{count} snapshots, {modes} modes, {name}:", "; ".join(cells), flush=True)


with threadpool_limits(1):
    for case in sys.argv[1:]:
        count, *chosen = case.split(":")
        for modes in map(int, chosen[:1] or (25, 125)):
            for name in chosen[1:] or spectra(modes):
                race(int(count), modes, name, spectra(modes)[name])
