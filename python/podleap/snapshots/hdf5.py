"""HDF5 files: plain ones, MATLAB v7.3, and the layouts of Dedalus and The Well."""

from __future__ import annotations

import re
from pathlib import Path

import h5py
import numpy as np
from natsort import natsorted

from podleap._core import Error
from podleap.arrays import Array
from podleap.snapshots.variables import COMPONENT, RUN, TIME_NAMES, Container, Key, Variable


def _check_sources(dataset: h5py.Dataset, path: Path) -> None:
    """HDF5 reads the part of a virtual dataset whose file is gone as zeros, without a word."""
    for source in dataset.virtual_sources() if dataset.is_virtual else []:
        name = source.file_name
        if name != "." and not any(place.exists() for place in (path.parent / name, Path(name))):
            raise Error(
                f'{path}: the virtual dataset "{dataset.name}" needs {name}, which is missing.'
            )


def _variable(dataset: h5py.Dataset, path: Path, dims: tuple[str, ...] = ()) -> Variable:
    _check_sources(dataset, path)
    name, transposed = dataset.name, "MATLAB_class" in dataset.attrs

    def read(key: Key) -> Array:
        # Opened each time, since a series may have more files than a process may keep open.
        with h5py.File(path, "r", locking=False) as file:
            return np.asarray(file[name][key[::-1]].T if transposed else file[name][key])

    labels = dims or tuple(
        axis.label or (Path(axis[0].name).name if len(axis) else "") for axis in dataset.dims
    )
    shape = dataset.shape or ()
    return Variable(
        shape[::-1] if transposed else shape, dataset.dtype, read, labels if any(labels) else ()
    )


def _time_attribute(group: h5py.Group) -> Array | None:
    times = [np.ravel(value) for key, value in group.attrs.items() if key.lower() in TIME_NAMES]
    return times[0] if times and times[0].dtype.kind in "fiu" else None


def _dedalus(file: h5py.File, path: Path) -> Container:
    container = Container(str(path), times=file["scales/sim_time"][()])
    for name, task in file["tasks"].items():
        if not np.all(task.attrs.get("grid_space", True)):
            raise Error(
                f"{path}: task \"{name}\" holds spectral coefficients. Save it with layout='g'."
            )
        dims = tuple(axis.label or COMPONENT for axis in task.dims)
        container.variables[name] = _variable(task, path, dims)
        for label, axis in list(zip(dims, task.dims, strict=True))[1:]:
            if len(axis) and label not in (COMPONENT, "constant"):
                container.variables[f"scales/{label}"] = Variable.of(axis[0][()])
    return container


def _the_well(file: h5py.File, path: Path) -> Container:
    space = tuple(str(name) for name in file["dimensions"].attrs["spatial_dims"])
    times = np.atleast_2d(file["dimensions/time"][()])[0]
    container = Container(str(path), times=times)
    for name in space:
        container.variables[name] = Variable.of(np.atleast_2d(file["dimensions"][name][()])[0])
    for order in range(3):
        for name, dataset in file.get(f"t{order}_fields", {}).items():
            if dataset.attrs.get("time_varying", True):
                runs = (RUN,) if dataset.attrs.get("sample_varying", True) else ()
                container.variables[name] = _variable(
                    dataset, path, (*runs, "t", *space, *[COMPONENT] * order)
                )
    return container


def _split_steps(file: h5py.File, whole: Container) -> list[Container]:
    """Groups that differ only in a number, such as step_0010/u, are one snapshot each."""
    families: dict[str, dict[str, dict[str, Variable]]] = {}
    for path, variable in whole.variables.items():
        if numbered := re.fullmatch(r"(.*?\d[^/]*)/(.+)", path):
            family = families.setdefault(re.sub(r"[\d.]+", "#", numbered[1]), {})
            family.setdefault(numbered[1], {})[numbered[2]] = variable
    steps = max(families.values(), key=len, default={})
    if len(steps) < 2:
        return [whole]
    shared = {
        path: one
        for path, one in whole.variables.items()
        if not path.startswith(tuple(f"{step}/" for step in steps))
    }
    return [
        Container(f"{whole.origin}:/{step}", steps[step] | shared, _time_attribute(file[step]))
        for step in natsorted(
            steps, key=lambda step: [float(n) for n in re.findall(r"\d+\.?\d*", step)]
        )
    ]


def read_hdf5(path: Path) -> list[Container]:
    with h5py.File(path, "r", locking=False) as file:
        if "tasks" in file and "scales/sim_time" in file:
            return [_dedalus(file, path)]
        if "dimensions/time" in file and "spatial_dims" in file["dimensions"].attrs:
            return [_the_well(file, path)]
        whole = Container(str(path), times=_time_attribute(file))

        own = ("xdmf/", "forecast/") if file.attrs.get("written_by") == "podleap" else ()

        def collect(name: str, item: h5py.HLObject) -> None:
            is_text = item.attrs.get("MATLAB_class", b"") in (b"char", b"logical")
            if isinstance(item, h5py.Dataset) and not (is_text or name.startswith(("#", *own))):
                whole.variables[name] = _variable(item, path)

        file.visititems(collect)
        return _split_steps(file, whole)
