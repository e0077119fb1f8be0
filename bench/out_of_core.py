"""Fits of 2 and 20 GB of snapshots, under a cap of 2 GB on the address space.

python bench/out_of_core.py FOLDER
"""

import resource
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

FOLDER, SNAPSHOTS, STRUCTURES, CAP = Path(sys.argv[1]), 2000, 60, 2 * 10**9


def write(path: Path, points: int) -> None:
    rng, numbers = np.random.default_rng(0), np.arange(1, STRUCTURES + 1)
    shapes = rng.standard_normal((STRUCTURES, points), np.float32)
    coefficients = (
        np.sin(np.outer(np.arange(SNAPSHOTS), rng.uniform(0.05, 1, STRUCTURES))) / numbers
    ).astype(np.float32)
    with path.open("wb") as file:
        for some in np.array_split(coefficients, 50):
            (some @ shapes).tofile(file)


for points in (250_000, 2_500_000):
    data = FOLDER / "snapshots.bin"
    write(data, points)
    layout = [f"--shape={points // 500},500", "--dtype=float32", "--order=C", "--interval=1"]
    began = time.perf_counter()
    subprocess.run(
        [
            sys.executable,
            "-m",
            "podleap",
            "fit",
            data,
            *layout,
            "--forecaster=linear",
            "--overwrite",
            "-o",
            FOLDER / "large",
        ],
        check=True,
        stdout=subprocess.DEVNULL,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (CAP, CAP)),
    )
    print(f"{data.stat().st_size / 1e9:.0f} GB: {time.perf_counter() - began:.0f} s", flush=True)
    data.unlink()
