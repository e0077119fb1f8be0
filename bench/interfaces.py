"""Microseconds per call from each language, against the install that `make test` builds.

python bench/interfaces.py
"""

import subprocess
import sys
import tempfile
import timeit
from functools import partial
from pathlib import Path

import numpy as np

import podleap
from podleap.bench.synthetic import persistence, untrained, write_model
from podleap.forecasters.architecture import Architecture
from podleap.layout import FieldLayout, Layout

ROOT, CMAKE = Path(__file__).parents[1], Path(sys.executable).with_name("cmake")
LANGUAGES = {"C++": "calls_cpp", "C": "calls_c", "Fortran": "calls_f90"}


def run(*words: object) -> str:
    return subprocess.run(list(map(str, words)), check=True, capture_output=True, text=True).stdout


def from_python(path: Path, side: int, steps: int, calls: int) -> list[float]:
    model, fields = podleap.load(path), {"q": np.zeros((side, side), np.float32)}
    history = np.zeros((model.window, model.modes))
    jobs = (
        partial(model.project, fields),
        partial(model.rollout, history, steps),
        partial(model.reconstruct, history[0], out=fields),
    )
    return [timeit.timeit(job, setup=job, number=calls) / calls for job in jobs]


with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    run(
        CMAKE,
        "-S",
        ROOT / "bench/interfaces",
        "-B",
        folder,
        f"-DCMAKE_PREFIX_PATH={ROOT}/build/system/install",
        "-DCMAKE_BUILD_TYPE=Release",
        "-DMPI_EXECUTABLE_SUFFIX=.openmpi",
    )
    run(CMAKE, "--build", folder)
    for forecaster, *sizes in (
        (persistence(2), 2, 1, 20_000),
        (untrained(Architecture("pod-dl", 25, 64)), 1000, 80, 50),
    ):
        layout = Layout([FieldLayout("q", (sizes[0],) * 2)])
        path = write_model(folder / "model", layout, forecaster)
        rounds = [
            [
                *(
                    list(map(float, run(folder / program, path, *sizes).split()))
                    for program in LANGUAGES.values()
                ),
                from_python(path, *sizes),
            ]
            for _ in range(5)
        ]
        print(f"{layout.size} points, {forecaster.name}: project, roll out {sizes[1]}, reconstruct")
        for language, seconds in zip(
            [*LANGUAGES, "Python"], np.median(rounds, axis=0), strict=True
        ):
            print(f"  {language:8}", *(f"{1e6 * value:9.2f}" for value in seconds))
