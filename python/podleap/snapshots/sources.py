"""From what a user names to Snapshots."""

from __future__ import annotations

import glob
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from podleap._core import Error
from podleap.snapshots.arrays import ArrayRun
from podleap.snapshots.axes import Piece, arrange
from podleap.snapshots.base import Run, Snapshots
from podleap.snapshots.formats import (
    is_foam_case,
    is_parsed_whole,
    is_zarr,
    read_files,
    read_memory,
)
from podleap.snapshots.meshes import SERIES_SUFFIXES, STEP_SUFFIXES
from podleap.snapshots.names import in_order
from podleap.snapshots.options import Options
from podleap.snapshots.recording import RecordedRun
from podleap.snapshots.tables import TABLE_SUFFIXES
from podleap.snapshots.timeline import continues
from podleap.snapshots.variables import RUN, Container

DATA_SUFFIXES = (".h5", ".hdf5", ".nc", ".mat", ".npy", ".npz", ".bin")
# A longer list of like arrays could as well be the frames of one run.
MOST_UNNAMED_RUNS = 8


class Listed(list[Path]):
    """The files of one series, as a shell has expanded them."""


def _is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def _in_folder(path: Path) -> list[Path]:
    """The files of the first kind that it has, since a series comes with its own steps."""
    files = [one for one in path.iterdir() if one.is_file() and not one.name.startswith(".")]
    for suffixes in (DATA_SUFFIXES, SERIES_SUFFIXES, *zip(STEP_SUFFIXES + TABLE_SUFFIXES)):
        if found := [one for one in files if one.suffix.lower() in suffixes]:
            return found
    raise Error(
        f"{path} is not a recording or a case, and holds no file ending in "
        f"{', '.join(DATA_SUFFIXES + SERIES_SUFFIXES + STEP_SUFFIXES + TABLE_SUFFIXES)}."
    )


def _files(pattern: str | os.PathLike[str]) -> list[Path]:
    path = Path(pattern).expanduser()
    if path.is_dir() and not (is_zarr(path) or is_foam_case(path)):
        return in_order(_in_folder(path))
    found = [path] if path.exists() else [Path(one) for one in glob.glob(str(path))]  # noqa: PTH207
    if not found:
        raise Error(f"{path} does not exist.")
    return in_order(found)


def _merged(patterns: Mapping[str, Any], options: Options) -> list[Container]:
    """One series of files for each field."""
    series = {
        name: read_files(_files(pattern), options, name) for name, pattern in patterns.items()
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
    if _is_path(source) or isinstance(source, Listed):
        containers = read_files(source if isinstance(source, Listed) else _files(source), options)
    elif isinstance(source, Mapping) and source and all(map(_is_path, source.values())):
        containers = _merged(source, options)
    else:
        containers = read_memory(source, options)
    arranged = [arrange(container, options) for container in containers]
    if any(RUN in one.variable.dims for runs in arranged for one in runs[0].components.values()):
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
        sources = in_order(sources)
        if all(Path(one).is_file() and is_parsed_whole(Path(one), settings) for one in sources):
            sources = [Listed(map(Path, sources))]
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
    loose = [
        run[0]
        for run in runs
        if isinstance(run, list) and run[0].container.origin == "the data" and run[0].times is None
    ]
    if (
        len(loose) > MOST_UNNAMED_RUNS
        and settings.time_axis is None
        and len({one.snapshots for one in loose}) == 1
    ):
        raise Error(
            f'are these {len(loose)} arrays snapshots or runs? Give time_axis="none" if each is a '
            "snapshot, or time_axis=0."
        )
    return Snapshots([run if isinstance(run, Run) else ArrayRun(run, settings) for run in runs])


def open_as_fitted(source: Any, remembered: Mapping[str, Any], **given: Any) -> Snapshots:
    """As a model's own data was read, unless the user says how or that does not suit this data."""
    if isinstance(source, Snapshots) or given.keys() - {"times"} or not remembered:
        return open_snapshots(source, **given)
    try:
        return open_snapshots(source, **{**remembered, **given})
    except Error:
        with suppress(Error):
            return open_snapshots(source, **given)
        raise
