"""Runs commands and tests' functions on this machine, on one or several MPI ranks."""

import importlib
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

from podleap._core import Error, instruction_set

BIN = Path(sys.executable).parent
_SETS = ("portable", "avx2", "avx512")
INSTRUCTION_SETS = _SETS[: _SETS.index(instruction_set()) + 1]


def run(*command, ranks=1, check=True, **options):
    launcher = [BIN / "mpiexec", "-n", ranks] if ranks > 1 else []
    done = subprocess.run(
        [str(word) for word in (*launcher, *command)],
        capture_output=True,
        text=True,
        timeout=300,
        **options,
    )
    assert not check or done.returncode == 0, done.stdout + done.stderr
    return done


def command(*arguments, **options):
    return run(sys.executable, "-m", "podleap", *arguments, **options)


def on_ranks(count, function, *arguments):
    """What `function(comm, *arguments)` returns on each rank. A hang is a timeout."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "call").write_bytes(
            pickle.dumps((function.__module__, function.__name__, arguments))
        )
        run(sys.executable, "-m", "mpi4py", __file__, folder, ranks=count)
        return pickle.loads(Path(folder, "results").read_bytes())


def message_of(action):
    try:
        action()
    except Error as error:
        return str(error)
    return "no error"


if __name__ == "__main__":
    from mpi4py import MPI

    module, name, given = pickle.loads(Path(sys.argv[1], "call").read_bytes())
    results = MPI.COMM_WORLD.gather(
        getattr(importlib.import_module(module), name)(MPI.COMM_WORLD, *given)
    )
    if results:
        Path(sys.argv[1], "results").write_bytes(pickle.dumps(results))
