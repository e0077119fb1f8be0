"""Result files: never written over unless asked, and never left half written."""

from __future__ import annotations

import fcntl
import json
import math
import os
import shutil
import uuid
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from podleap._core import Error, check_target
from podleap.parallel import Team

PathLike = str | os.PathLike[str]


def check_free(path: Path, overwrite: bool) -> None:
    if path.exists() and not overwrite:
        raise Error(f"{path} already exists. Choose another path, or ask to overwrite it.")


def _check_folder(path: Path) -> None:
    if path.exists() and not path.is_dir():
        raise Error(f"{path} is a file, but results go into a folder.")


@contextmanager
def owning(folder: Path, team: Team) -> Iterator[None]:
    """Collective. Keeps other runs out of a folder. A killed owner's lock ends with it."""
    with ExitStack() as stack:

        def lock() -> None:
            _check_folder(folder)
            folder.mkdir(parents=True, exist_ok=True)
            file = stack.enter_context((folder / ".lock").open("a"))
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise Error(
                    f"another run is writing {folder}. Wait until it ends, or choose another path."
                ) from None
            except OSError:  # Some cluster file systems have no locks.
                pass

        team.on_root(lock)
        yield


def prepare_folder(
    path: Path, overwrite: bool, ours: Sequence[str], keep: PathLike | None = None
) -> None:
    """Clears a folder of earlier results, which the patterns `ours` match. Other files stay.

    A folder that matches must be a model, recording or checkpoint, and hold nothing else.
    """
    _check_folder(path)
    found = [one for pattern in ours for one in sorted(path.glob(pattern))]
    for earlier in found:
        check_free(earlier, overwrite)
        if earlier.is_dir():
            check_target(earlier, overwrite)
        if keep is not None and Path(keep).resolve().is_relative_to(earlier.resolve()):
            raise Error(
                f"overwriting {path} would delete {earlier}, which this run needs. "
                "Choose another folder."
            )
    for earlier in found:
        shutil.rmtree(earlier) if earlier.is_dir() else earlier.unlink()
    path.mkdir(parents=True, exist_ok=True)


def check_same_run(checkpoint: PathLike, stored_notes: str, notes: str) -> None:
    if stored_notes != notes:
        raise Error(
            f"{checkpoint} belongs to another case or seed, so this run cannot resume from it."
        )


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a path to write, which takes the place of `path` once that has gone well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _plain(member) for key, member in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(member) for member in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def write_json(path: Path, content: Any) -> None:
    """Numbers that are not finite become null, which any JSON reader takes."""
    with replacing(path) as partial:
        partial.write_text(json.dumps(_plain(content), indent=1) + "\n", encoding="utf-8")
