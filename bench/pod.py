"""The POD of 200,000 points x 2000 snapshots to 125 modes, beside its peers, on one core.

    python bench/pod.py FOLDER make             writes the data and its exact singular values
    python bench/pod.py FOLDER podleap modred pymor pylom scikit-learn scipy ...
    mpiexec -n 2 python bench/pod.py FOLDER podleap

Every contender starts from the same float32 array in memory, and ends with modes. The peers are
not dependencies; modred installs only with setuptools<80 and --no-build-isolation.
"""

import sys
import time
from pathlib import Path

import numpy as np
import scipy.linalg
from mpi4py import MPI
from threadpoolctl import threadpool_limits

FOLDER, SNAPSHOTS, POINTS, MODES = Path(sys.argv[1]), 2000, 200_000, 125
NUMBERS = np.arange(1, 601)
# The first decays like a turbulent flow's. The second falls to 1e-4 at the last mode.
SPECTRA = {"gentle": NUMBERS**-0.8, "steep": 1e-4 ** ((NUMBERS - 1) / (MODES - 1)) + 1e-7}


def centred(snapshots: np.ndarray, dtype: type) -> np.ndarray:
    return np.subtract(snapshots, snapshots.mean(axis=0, dtype=float), dtype=dtype)


def make() -> None:
    rng = np.random.default_rng(0)
    left = np.linalg.qr(rng.normal(size=(SNAPSHOTS, len(NUMBERS))))[0]
    right = rng.standard_normal((len(NUMBERS), POINTS), np.float32)
    for name, values in SPECTRA.items():
        snapshots = (left * values).astype(np.float32) @ right + np.float32(0.1)
        np.save(FOLDER / f"{name}.npy", snapshots)
        exact = centred(snapshots, np.float64)
        np.save(
            FOLDER / f"{name}-values.npy",
            np.sqrt(np.linalg.eigvalsh(exact @ exact.T)[::-1][:MODES]),
        )


def with_podleap(snapshots: np.ndarray) -> np.ndarray:
    from podleap.pod import compute_pod

    return compute_pod({"q": snapshots}, MODES, comm=MPI.COMM_WORLD).singular_values


def with_modred(snapshots: np.ndarray, dtype: type = np.float64) -> np.ndarray:
    import modred

    return np.sqrt(
        modred.compute_POD_arrays_snaps_method(
            centred(snapshots, dtype).T, list(range(MODES))
        ).eigvals
    )


def with_pymor(snapshots: np.ndarray) -> np.ndarray:
    from pymor.algorithms.pod import pod
    from pymor.core.logger import set_log_levels
    from pymor.vectorarrays.numpy import NumpyVectorSpace

    set_log_levels({"pymor": "ERROR"})
    return pod(
        NumpyVectorSpace.from_numpy(centred(snapshots, np.float64).T), modes=MODES, orth_tol=np.inf
    )[1]


def with_pylom(snapshots: np.ndarray) -> np.ndarray:
    import pyLOM

    return pyLOM.POD.run(snapshots.T, randomized=True, r=MODES + 50, seed=0)[1]


def with_scikit_learn(snapshots: np.ndarray) -> np.ndarray:
    from sklearn.utils.extmath import randomized_svd

    return randomized_svd(centred(snapshots, np.float32), MODES, random_state=0)[1]


def with_scipy(snapshots: np.ndarray, dtype: type = np.float64) -> np.ndarray:
    """The method of snapshots by hand, since SciPy's own SVDs take several times as long."""
    data = centred(snapshots, dtype)
    squares, vectors = scipy.linalg.eigh(
        data @ data.T, subset_by_index=(SNAPSHOTS - MODES, SNAPSHOTS - 1)
    )
    _modes = (vectors / np.sqrt(np.abs(squares))).T @ data
    return np.sqrt(np.abs(squares[::-1]))


CONTENDERS = {
    "podleap": with_podleap,
    "modred": with_modred,
    "modred-32": lambda snapshots: with_modred(snapshots, np.float32),
    "pymor": with_pymor,
    "pylom": with_pylom,
    "scikit-learn": with_scikit_learn,
    "scipy": with_scipy,
    "scipy-32": lambda snapshots: with_scipy(snapshots, np.float32),
}


def race(names: list[str]) -> None:
    for spectrum in SPECTRA:
        snapshots, exact = (
            np.load(FOLDER / f"{spectrum}.npy"),
            np.load(FOLDER / f"{spectrum}-values.npy"),
        )
        for name in names:
            MPI.COMM_WORLD.Barrier()
            began = time.perf_counter()
            try:
                values = CONTENDERS[name](snapshots)[:MODES]
            except IndexError:  # modred in float32 finds too few modes in the steep spectrum.
                values = np.full(MODES, np.nan)
            seconds = time.perf_counter() - began
            if MPI.COMM_WORLD.rank == 0:
                print(
                    f"{spectrum:7} {name:13} {seconds:6.1f} s  worst error "
                    f"{np.abs(values / exact - 1).max():.0e}",
                    flush=True,
                )


if __name__ == "__main__":
    import podleap.pod  # noqa: F401  Loaded before the clock starts, and before threads are limited.

    with threadpool_limits(1):
        make() if sys.argv[2] == "make" else race(sys.argv[2:])
