"""Runs a test's function on several MPI ranks."""

import importlib
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

BIN = Path(sys.executable).parent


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
    import podleap

    try:
        action()
    except podleap.Error as error:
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
