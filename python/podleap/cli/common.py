"""What the commands share."""

from __future__ import annotations

import json
import signal
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm

Output = Annotated[Path, Option("--output", "-o", help="Where the result goes.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace an earlier result.")]
Resume = Annotated[
    bool, Option("--resume", help="Go on from the last checkpoint, on any number of ranks.")
]
Conformation = Annotated[
    bool, Option("--conformation", help="Also write Cxx, Cxy, ... from the polymer's root.")
]
Seed = Annotated[int, Option(min=0, max=2**31, help="Makes all that is random repeatable.")]
Engine = Annotated[str, Option(help="native, torchscript or auto.")]
CaseName = Annotated[
    str,
    Argument(metavar="CASE", help="jet2d, jet2d-periodic, jet3d, jet3d-turbulent, or a TOML file."),
]
Recipe = Annotated[str, Option(help="default, or authors for the paper's.")]
Epochs = Annotated[int | None, Option(help="Replaces the recipe's number.")]
Modes = Annotated[int | None, Option(help="How many POD modes; 25 by default.")]
Energy = Annotated[float | None, Option(help="In place of --modes: their share of the energy.")]
Memory = Annotated[str, Option(help="Each rank's budget for blocks of fields.")]
Device = Annotated[str, Option(help="Where to train, such as cpu or cuda.")]
Window = Annotated[int | None, Option(help="How many snapshots the forecaster reads.")]


def check_launcher() -> None:
    """Before any command imports mpi4py, which starts MPI."""
    from podleap import _core

    _core.check_launcher()


def world() -> Intracomm:
    from mpi4py import MPI

    from podleap import _core

    _core.check_mpi(MPI.COMM_WORLD)
    if MPI.COMM_WORLD.size > 1:
        # A rank that waits inside MPI would never get to raise KeyboardInterrupt.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return MPI.COMM_WORLD


def launched_world() -> Intracomm | None:
    """For commands that need no MPI on one process."""
    from podleap.parallel import launched_ranks

    return world() if launched_ranks() > 1 else None


def running_world() -> Intracomm | None:
    module = sys.modules.get("mpi4py.MPI")
    return module.COMM_WORLD if module else None


def stored_kind(path: str | Path) -> str | None:
    """Whether it is a model, a recording or a checkpoint, if any."""
    from podleap import _core

    if not Path(path, "manifest.json").exists():
        return None
    return str(json.loads(_core.Folder(path).manifest)["kind"])


def say(*lines: str) -> None:
    comm = running_world()
    if comm is None or comm.rank == 0:
        print(*lines, sep="\n", flush=True)


def say_table(rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    say(
        *(
            "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])])
            for row in rows
        )
    )
