"""Other processors, compilers and installations than this one."""

import os
import shutil
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest
import torch

import podleap
from podleap import _core
from ranks import BIN, INSTRUCTION_SETS, run

TESTS, LIBRARIES = Path(__file__).parent, Path(_core.__file__).with_name("lib")


@pytest.mark.parametrize("name", INSTRUCTION_SETS[:-1])
def test_field_and_polymer_kernels_on_narrower_instruction_sets(name):
    """A process chooses them once, so each set needs its own."""
    chosen = ["test_polymer.py", "test_layouts.py::test_projection_and_reconstruction_match_numpy"]
    environment = os.environ | {"PODLEAP_INSTRUCTION_SET": name}
    done = run(sys.executable, "-m", "pytest", "-q", *chosen, cwd=TESTS, env=environment)
    assert " passed" in done.stdout


WITHOUT_TORCH = """
import sys
sys.modules["torch"] = None
import podleap
from toy import Toy, noisy_waves
model = podleap.fit(sys.argv[1])
assert podleap.run_hybrid(Toy(), model, 100).leapt.mean() > 0.8
print(podleap.fit(noisy_waves(), 6).manifest["selection"]["reason"])
for attempt in (
    lambda: podleap.fit(sys.argv[1], forecaster="pod-dl"),
    lambda: podleap.Coupler(model, engine="torchscript"),
):
    try:
        attempt()
    except podleap.Error as error:
        print(error)
"""


def test_a_linear_fit_needs_no_torch(toy_recording):
    said = run(sys.executable, "-c", WITHOUT_TORCH, toy_recording, cwd=TESTS).stdout.splitlines()
    assert "PyTorch is not installed, so no network" in said[0]
    assert "needs PyTorch" in said[1]
    assert "Use the native engine" in said[2]


@pytest.mark.parametrize("dynamic", [False, True])
def test_a_forecaster_from_torch_export(waves, dynamic, tmp_path):
    torch.manual_seed(0)
    layers = torch.nn.Flatten(), torch.nn.Linear(12, 6), torch.nn.Tanh()
    module = torch.nn.Sequential(*layers, torch.nn.Unflatten(1, (1, 6)))
    shapes = ({0: torch.export.Dim("batch")},) if dynamic else None
    with warnings.catch_warnings(action="ignore"):
        program = torch.export.export(module, (torch.ones(4, 2, 6),), dynamic_shapes=shapes)
    torch.export.save(program, tmp_path / "own.pt2")
    model = podleap.fit(waves, 6, tmp_path / "own.pt2", window=2)
    for members in (1, 7):
        history = torch.rand(members, 2, 6)
        np.testing.assert_allclose(model.rollout(history, 1), module(history).detach(), atol=1e-6)


HOST = r"""
#include <dlfcn.h>
#include <podleap/podleap.h>
#include <stdio.h>
#include <dirent.h>
int main(int count, char** arguments) {
  podleap_handle* model;
  double values[64] = {0};
  podleap_view view = {values, PODLEAP_FLOAT64, 1, {8}, {0}};
  int status = podleap_model_open(&model, arguments[1], MPI_COMM_NULL, arguments[2]) ||
               podleap_bind(model, "q", &view, NULL) || podleap_project(model, values + 8) ||
               podleap_rollout(model, values, 1, 1, values + 32, NULL, NULL);
  int threads = -2;
  for (DIR* tasks = opendir("/proc/self/task"); readdir(tasks);) ++threads;
  printf("%d threads %s", threads, status ? podleap_last_error() : "");
}
"""


def test_a_host_gets_no_threads_and_survives_a_missing_symbol(tmp_path):
    turns = np.outer(np.arange(100), [0.3, 0.8] * 4) + np.arange(8)
    model = podleap.fit({"q": np.cos(turns)}, 4, "linear", window=1, dtype="float64")
    (copy := tmp_path / "lib").mkdir()
    shutil.copy(LIBRARIES / "libpodleap.so", copy)
    (copy / "libscipy_openblas.so").symlink_to(LIBRARIES / "libscipy_openblas.so")
    (tmp_path / "engine.c").write_text("void gone(); void podleap_open_torchscript() { gone(); }")
    run(
        "cc", "-shared", "-fPIC", "engine.c", "-o", copy / "libpodleap_torchscript.so", cwd=tmp_path
    )
    (tmp_path / "host.c").write_text(HOST)
    environment = os.environ | {"LD_LIBRARY_PATH": f"{copy}:{BIN.parent / 'lib'}"}
    environment = {key: value for key, value in environment.items() if "NUM_THREADS" not in key}
    headers = f"-I{LIBRARIES.with_name('include')}", f"-I{BIN.parent / 'include'}"
    run(
        "cc",
        "host.c",
        *headers,
        f"-L{copy}",
        "-lpodleap",
        "-o",
        "host",
        cwd=tmp_path,
        env=environment,
    )
    assert run(tmp_path / "host", model.path, "native", env=environment).stdout == "1 threads "
    said = run(tmp_path / "host", model.path, "torchscript", env=environment).stdout
    assert "cannot load the TorchScript engine" in said
    assert "undefined symbol: gone" in said


@pytest.mark.skipif(not shutil.which("mpicxx.openmpi"), reason="needs a system MPI")
def test_cmake_drops_fast_math_and_names_an_old_libtorch(tmp_path):
    configure = [
        BIN / "cmake",
        "-S",
        TESTS.parent,
        "-B",
        tmp_path,
        "-DMPI_EXECUTABLE_SUFFIX=.openmpi",
    ]
    run(*configure, "-DPODLEAP_TORCHSCRIPT=OFF", "-DCMAKE_CXX_FLAGS=-Ofast -ffast-math -g1")
    commands = (tmp_path / "compile_commands.json").read_text()
    assert ("-g1" in commands, "fast-math" in commands, "-Ofast" in commands) == (
        True,
        False,
        False,
    )

    (old := tmp_path / "torch" / "lib").mkdir(parents=True)
    (old / "libtorch_cpu.so").touch()
    (old / "c10.cpp").write_text(
        '#include <string>\nnamespace c10 { auto f(std::string s) { return s + "a"; } }'
    )
    run(
        "c++",
        "-shared",
        "-fPIC",
        "-D_GLIBCXX_USE_CXX11_ABI=0",
        "c10.cpp",
        "-o",
        "libc10.so",
        cwd=old,
    )
    done = run(*configure, "-DPODLEAP_TORCHSCRIPT=ON", f"-DTORCH_ROOT={old.parent}", check=False)
    assert "string ABI" in " ".join(done.stderr.split())
