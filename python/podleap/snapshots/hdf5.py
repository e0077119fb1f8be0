"""HDF5 files: plain ones, MATLAB v7.3, and the layouts of Dedalus and The Well."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np

from podleap._core import Error
from podleap.arrays import Array
from podleap.snapshots.names import NUMBER, in_order
from podleap.snapshots.variables import COMPONENT, RUN, TIME_NAMES, Container, Key, Variable

# Numbered arrays beyond those of a tensor are steps.
MOST_COMPONENTS = 9


@contextmanager
def _opened(path: Path) -> Iterator[h5py.File]:
    """Without a lock, unless this program has the file open: HDF5 allows it only one way."""
    for handle in h5py.h5f.get_obj_ids(types=h5py.h5f.OBJ_FILE):
        same = False
        with suppress(OSError, RuntimeError):  # A file in memory has no descriptor.
            same = os.path.samestat(os.fstat(handle.get_vfd_handle()), path.stat())
        if same:
            yield h5py.File(handle)
            return
    with h5py.File(path, "r", locking=False) as file:
        yield file


def _missing_source(dataset: h5py.Dataset) -> str:
    """HDF5 reads the part of a virtual dataset whose file is gone as zeros, without a word."""
    for source in dataset.virtual_sources() if dataset.is_virtual else []:
        name, folder = source.file_name, Path(dataset.file.filename).parent
        if name != "." and not any(place.exists() for place in (folder / name, Path(name))):
            return f"is a virtual dataset that needs {name}, which is missing"
    return ""


def _variable(file: h5py.File, name: str, path: Path, dims: tuple[str, ...] = ()) -> Variable:
    dataset = file[name]
    transposed = "MATLAB_class" in dataset.attrs

    def read(key: Key) -> Array:
        # Opened each time, since a series may have more files than a process may keep open.
        with _opened(path) as again:
            return np.asarray(again[name][key[::-1]].T if transposed else again[name][key])

    attached = [axis[0] if len(axis) else None for axis in dataset.dims]
    labels = dims or tuple(
        axis.label or (Path(scale.name).name if scale else "")
        for axis, scale in zip(dataset.dims, attached, strict=True)
    )
    shape = dataset.shape or ()
    return Variable(
        shape[::-1] if transposed else shape,
        dataset.dtype,
        read,
        labels if any(labels) else (),
        {label: scale[()] for label, scale in zip(labels, attached, strict=True) if scale},
        role="auxiliary"
        if dataset.is_scale or dataset.attrs.get("MATLAB_class") == b"logical"
        else "",
        problem=_missing_source(dataset),
    )


def _time_attribute(item: h5py.HLObject) -> Array | None:
    # Not "T", which is as likely a temperature or the length of the run.
    keys = [key for key in item.attrs if key.lower() in TIME_NAMES and key != "T"]
    times = [np.ravel(item.attrs[key]) for key in keys]
    return times[0] if times and times[0].dtype.kind in "fiu" else None


def _dedalus(file: h5py.File, path: Path) -> Container:
    container = Container(str(path), times=file["scales/sim_time"][()])
    for name, task in file["tasks"].items():
        dims = tuple(axis.label or COMPONENT for axis in task.dims)
        container.variables[name] = variable = _variable(file, task.name, path, dims)
        if not np.all(task.attrs.get("grid_space", True)):
            problem = "holds spectral coefficients. Save it with layout='g'"
            container.variables[name] = replace(variable, problem=problem)
    return container


def _the_well(file: h5py.File, path: Path) -> Container:
    space = tuple(str(name) for name in file["dimensions"].attrs["spatial_dims"])
    container = Container(str(path), times=file["dimensions/time"][()])
    lines = {name: np.atleast_2d(file["dimensions"][name][()]) for name in space}
    if any(np.ptp(line, axis=0).any() for line in lines.values()):
        raise Error(f"{path}: the trajectories lie on different grids, but a POD needs one.")
    for order in range(3):
        for name, dataset in file.get(f"t{order}_fields", {}).items():
            runs = (RUN,) if dataset.attrs.get("sample_varying", True) else ()
            time = ("t",) if dataset.attrs.get("time_varying", True) else ()
            dims = (*runs, *time, *space, *[COMPONENT] * order)
            container.variables[name] = replace(
                _variable(file, dataset.name, path, dims),
                scales={name: line[0] for name, line in lines.items()},
                role="" if time else "auxiliary",
            )
    return container


def _split_steps(file: h5py.File, whole: Container) -> list[Container]:
    """Groups or arrays that differ only in a number, such as step_0010/u or u/10, are steps."""
    families: dict[tuple[str, str], dict[str, str]] = {}
    for path in whole.variables:
        if found := NUMBER.search(path):
            families.setdefault((path[: found.start()], path[found.end() :]), {})[found[0]] = path
    families = {
        (before, after): members
        for (before, after), members in families.items()
        if "/" in after or before[-1:] in "/" or len(members) > MOST_COMPONENTS
    }
    longest: dict[str, str] = max(families.values(), key=len, default={})
    numbers = in_order(longest)
    if len(numbers) < 2:
        return [whole]
    families = {key: members for key, members in families.items() if len(members) > 1}
    numbered = {path for members in families.values() for path in members.values()}
    shared = {path: one for path, one in whole.variables.items() if path not in numbered}
    steps = []
    for number in numbers:
        own = {key: members[number] for key, members in families.items() if number in members}
        (before, after), path = next(iter(own.items()))
        step = before + number + after.partition("/")[0]
        variables = {
            re.sub(r"/+", "/", before.rstrip("_-") + after).strip("/") or "field": whole.variables[
                one
            ]
            for (before, after), one in own.items()
        }
        steps.append(
            Container(f"{whole.origin}:/{step}", variables | shared, _time_attribute(file[step]))
        )
    return steps


def read_hdf5(path: Path) -> list[Container]:
    with _opened(path) as file:
        if "tasks" in file and "scales/sim_time" in file:
            return [_dedalus(file, path)]
        if "dimensions/time" in file and "spatial_dims" in file["dimensions"].attrs:
            return [_the_well(file, path)]
        whole = Container(str(path), times=_time_attribute(file))
        own = ("xdmf", "forecast") if file.attrs.get("written_by") == "podleap" else ()
        groups, seen = [("", file)], {file["/"]}
        for prefix, group in groups:
            # The arrays themselves first, so that a link to one of them is seen as its copy.
            for key in sorted(
                group, key=lambda key: isinstance(group.get(key, getlink=True), h5py.SoftLink)
            ):
                name, item = prefix + key, group.get(key)
                if item is None:
                    raise Error(f'{path}: the link "{name}" leads nowhere. A file may be missing.')
                is_text = item.attrs.get("MATLAB_class", b"") == b"char"
                if item in seen or is_text or name in own or name.startswith("#"):
                    continue
                seen.add(item)
                if isinstance(item, h5py.Group):
                    groups.append((f"{name}/", item))
                elif isinstance(item, h5py.Dataset):
                    whole.variables[name] = _variable(file, name, path)
        return _split_steps(file, whole)
