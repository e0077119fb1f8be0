"""The arguments of every command that reads snapshots."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

if TYPE_CHECKING:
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
    "shape": (str, "Of a field in raw binary, such as 128,64,32."),
    "dtype": (str, "Of raw binary, such as float64 or >f4."),
    "order": (str, "Of raw binary: C or F."),
    "header": (int, "Bytes to skip at the start of a raw file."),
    "trailer": (int, "Bytes to skip at its end."),
}


@dataclass(frozen=True)
class Reader:
    options: dict[str, Any]

    def open(self, sources: list[str]) -> Snapshots:
        from podleap.snapshots import open_snapshots

        named = all(
            "=" in source and not Path(source).exists() and "/" not in source.partition("=")[0]
            for source in sources
        )
        return open_snapshots(
            dict(source.split("=", 1) for source in sources) if named else sources, **self.options
        )


def reads_snapshots(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options above to a command, which gets them as its argument `reader`."""

    @functools.wraps(command)
    def with_reader(**arguments: Any) -> None:
        given = {
            name: value for name in _OPTIONS if (value := arguments.pop(name, None)) is not None
        }
        command(**arguments, reader=Reader(given))

    signature = inspect.signature(command, eval_str=True)
    parameters = [one for one in signature.parameters.values() if one.name != "reader"] + [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[kind | None, Option(help=text)],
        )
        for name, (kind, text) in _OPTIONS.items()
    ]
    with_reader.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    with_reader.__annotations__ = {one.name: one.annotation for one in parameters}
    return with_reader
