"""Runs the docs' shell examples as they are written, but on smaller flows."""

import os
import re
import shutil

import h5py
import numpy as np
import pytest
import scipy.io

import podleap
from jets import PULSED
from pages import ROOT, blocks_of
from ranks import BIN, command, run
from toy import Toy

INSTALLS = re.compile(r"\b(make|pip|micromamba) |cmake -S \. ")
EXAMPLES = [(page, code) for page, code in blocks_of("sh") if not INSTALLS.search(code)]

# Stands in for the command. Of an option that is given twice, the last counts.
SHRINKING = """#!/usr/bin/env python
import sys
from pathlib import Path
from podleap.cli import main

smaller = {
    "simulate": ["--snapshots=150"],
    "fit": ["--epochs=1"],
    "study": ["--recipe=authors", "--epochs=1", "--window=2", "--steps=5"],
    "hybrid": ["--until=200", "--learn-snapshots=100"],
    "bench": ["--seconds=0", *(["--only=calls"] if sys.argv[2:3] in ([], ["--sweep"]) else [])],
}
if sys.argv[1] == "bench":
    from podleap.bench import calls
    calls.SHAPES = {2: (64, 32), 3: (16, 16, 8)}
cases = {name: str(Path(__file__).with_name(name)) for name in ("jet2d", "jet3d-turbulent")}
sys.argv = [cases.get(word, word) for word in sys.argv] + smaller.get(sys.argv[1], [])
main()
"""


@pytest.fixture(scope="module")
def tools(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tools")
    (folder / "podleap").write_text(SHRINKING)
    (folder / "podleap").chmod(0o755)
    (folder / "jet2d").write_text(PULSED)
    (folder / "jet3d-turbulent").write_text(
        PULSED.replace("length = 8", "length = 16\nspan = 8\nz_cells = 4")
    )
    command("simulate", folder / "jet2d", "--snapshots=150", "-o", folder / "run")
    podleap.fit(folder / "run", forecaster="linear", output=folder / "model")
    return folder


def save_a_users_files(folder):
    waves = np.sin(np.arange(20)[:, None] + np.linspace(0, 6, 32))
    scipy.io.savemat(folder / "piv.mat", {"velocity": np.ones((2, 5, 4, 20))})
    for step, wave in enumerate(waves):
        with h5py.File(folder / f"out_{step}.h5", "w") as file:
            file["time"] = step
            for name in ("u", "v", "w", "Axx", "Axy", "Ayy", "Azz", "Axz", "Ayz"):
                file[name] = wave.reshape(4, 4, 2)
        for name in ("vex", "vey"):
            np.repeat(wave, 128 * 64).tofile(folder / f"{name}_{step}.bin")


@pytest.mark.parametrize(("page", "code"), EXAMPLES, ids=[page for page, _ in EXAMPLES])
def test_an_example_writes_what_it_names(page, code, tools, toy_model, tmp_path):
    outputs = re.findall(r"-o (\S+)", code)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    if "log.jsonl" in code:
        toy = Toy()
        toy.run_to(
            "commit",
            toy.couple(shutil.copytree(toy_model, tmp_path / "model"), log=tmp_path / "log.jsonl"),
        )
    elif "piv.mat" in code:
        save_a_users_files(tmp_path)
    else:
        for name in {"run/", "model/", "other-model/"} - set(outputs):
            shutil.copytree(tools / name.removeprefix("other-"), tmp_path / name)
    path = os.pathsep.join([str(tools), str(BIN), os.environ["PATH"]])
    run("bash", "-euc", code, cwd=tmp_path, env=os.environ | {"PATH": path})
    assert outputs, page
    assert all((tmp_path / output).exists() for output in outputs)
