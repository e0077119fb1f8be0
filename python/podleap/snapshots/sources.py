"""From what a user names to Snapshots."""

from __future__ import annotations

import glob
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from natsort import natsorted, ns

from podleap._core import Error
from podleap.snapshots.arrays import ArrayRun
from podleap.snapshots.axes import Piece, arrange
from podleap.snapshots.base import Run, Snapshots
from podleap.snapshots.formats import read_file, read_memory
from podleap.snapshots.options import Options
from podleap.snapshots.recording import RecordedRun
from podleap.snapshots.timeline import continues
from podleap.snapshots.variables import Container

DATA_SUFFIXES = (".h5", ".hdf5", ".nc", ".mat", ".npy", ".npz", ".bin")


def _is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def _in_order(paths: list[Any]) -> list[Any]:
    # Unsigned floats, so that t0.25 precedes t0.5, and _9 precedes _10.
    return natsorted(
        paths, key=lambda path: str(path).removesuffix(Path(path).suffix), alg=ns.FLOAT | ns.NOEXP
    )


def _files(pattern: str | os.PathLike[str]) -> list[Path]:
    path = Path(pattern).expanduser()
    if path.is_dir():
        found = [
            one
            for one in path.iterdir()
            if one.suffix.lower() in DATA_SUFFIXES and not one.name.startswith(".")
        ]
        if not found:
            raise Error(
                f"{path} is not a recording, and holds no file ending in "
                f"{', '.join(DATA_SUFFIXES)}."
            )
        return _in_order(found)
    found = [path] if path.exists() else [Path(one) for one in glob.glob(str(path))]  # noqa: PTH207
    if not found:
        raise Error(f"{path} does not exist.")
    return _in_order(found)


def _merged(patterns: Mapping[str, Any], options: Options) -> list[Container]:
    """One series of files for each field."""
    series = {
        name: [one for path in _files(pattern) for one in read_file(path, options, name)]
        for name, pattern in patterns.items()
    }
    if len({len(containers) for containers in series.values()}) > 1:
        counts = ", ".join(f"{name} has {len(containers)}" for name, containers in series.items())
        raise Error(f"the fields differ in their number of files: {counts}. One is missing.")
    merged, *others = series.values()
    for containers in others:
        for target, container in zip(merged, containers, strict=True):
            target.variables |= container.variables
    return merged


def _open_one(source: Any, options: Options) -> list[Run | list[Piece]]:
    if _is_path(source) and (Path(source) / "manifest.json").exists():
        return [RecordedRun(Path(source), options)]
    if _is_path(source):
        containers = [one for path in _files(source) for one in read_file(path, options)]
    elif isinstance(source, Mapping) and source and all(map(_is_path, source.values())):
        containers = _merged(source, options)
    else:
        containers = read_memory(source)
    arranged = [arrange(container, options) for container in containers]
    if any(len(runs) > 1 for runs in arranged):
        return [[piece] for runs in arranged for piece in runs]
    return [[piece for (piece,) in arranged]]


def open_snapshots(source: Any, **options: Any) -> Snapshots:
    """Open snapshots without reading them.

    Parameters
    ----------
    source
        A recording; a file, folder or glob; a mapping from field names to globs; arrays in memory,
        time first; or a list of any of these, which are separate runs unless their times continue.
    **options
        What the files leave open, such as `fields`, `time_axis`, `interval`, `group` and
        `polymer`. docs/data.md lists them.
    """
    if isinstance(source, Snapshots):
        if options:
            raise Error(f"these snapshots are already open, so {', '.join(options)} cannot apply.")
        return source
    settings = Options(**options)
    sources = list(source) if isinstance(source, list | tuple) else [source]
    if not sources:
        raise Error("no snapshots were given.")
    if all(map(_is_path, sources)):
        sources = _in_order(sources)
    runs: list[Run | list[Piece]] = []
    for run in (run for one in sources for run in _open_one(one, settings)):
        if (
            runs
            and isinstance(runs[-1], list)
            and isinstance(run, list)
            and continues(runs[-1][-1], run[0])
        ):
            runs[-1] += run
        else:
            runs.append(run)
    return Snapshots([run if isinstance(run, Run) else ArrayRun(run, settings) for run in runs])
