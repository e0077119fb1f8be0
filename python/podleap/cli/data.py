"""The arguments of every command that reads snapshots."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, BadParameter, Option

from podleap.cli.option_groups import Given, option_group

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm

    from podleap.model import Model
    from podleap.results import HybridRun
    from podleap.snapshots import Snapshots

Sources = Annotated[
    list[str],
    Argument(metavar="DATA...", help="A recording, files or a glob; or NAME=GLOB for each field."),
]

_OPTIONS: dict[str, tuple[Any, str]] = {
    "fields": (list[str], "The arrays to use, such as u,v or u=velocity_0."),
    "time_axis": (str, "The axis of time, or none for one snapshot per file."),
    "component_axis": (int, "An axis that holds components."),
    "axes": (str, "The coordinates of the axes of space, such as y,x."),
    "interval": (float, "The time between the stored snapshots."),
    "times": (str, "Which snapshots, as first:end:stride."),
    "crop": (str, "Which points, as first:end:stride for each axis."),
    "group": (list[str], "Fields that share a scale, such as velocity=u,v."),
    "polymer": (str, "The variable and its arrays, such as log:Axx,Axy,Ayy."),
    "extensibility": (float, "L^2 of a bounded polymer."),
    "modulus": (float, "Of a polymer stress."),
    "rest": (float, "Of a polymer stress."),
    "weighted": (bool, "Weigh the points of a stretched grid by their size. On by default."),
    "weights": (str, "The array, or .npy file, with the size of each point."),
    "valid": (str, "Which points count, by an array of flags, such as chc>0 or flags=0."),
    "fill": (bool, "Interpolate dropouts in time."),
    "columns": (str, "The names of a table's columns, such as x,y,u,v."),
    "shape": (str, "Of a field in raw binary or in a column of a matrix, such as 128,64,32."),
    "dtype": (str, "Of raw binary, such as float64 or >f4."),
    "order": (str, "With --shape: C or F."),
    "header": (int, "Bytes to skip at the start of a raw file."),
    "trailer": (int, "Bytes to skip at its end."),
}


reads_snapshots = option_group(
    "reading",
    {
        name: (kind, Option(help=text, metavar="TEXT" if kind == list[str] else None))
        for name, (kind, text) in _OPTIONS.items()
    },
)


def _is_run(path: Path) -> bool:
    if not path.is_file():
        return (path / "log-1.jsonl").exists() or (path / "learnt").is_dir()
    with path.open("rb") as file:
        return file.read(9) == b'{"kind":"'


def open_run(sources: list[str], comm: Intracomm | None = None) -> HybridRun | None:
    """If they name a hybrid run's folder or log, and perhaps its model."""
    runs = [source for source in sources if _is_run(Path(source))]
    if not runs:
        return None
    if len(runs) > 1 or len(sources) > 2:
        raise BadParameter("name one run or log, and at most its model")
    from podleap.results import load_run

    return load_run(runs[0], *(source for source in sources if source != runs[0]), comm=comm)


def open_data(sources: list[str], reading: Given, model: Model | None = None) -> Snapshots:
    from podleap.snapshots import open_as_fitted

    named = all(
        "=" in source and not Path(source).exists() and "/" not in source.partition("=")[0]
        for source in sources
    )
    return open_as_fitted(
        dict(source.split("=", 1) for source in sources) if named else sources,
        model.reading if model else {},
        **reading,
    )
