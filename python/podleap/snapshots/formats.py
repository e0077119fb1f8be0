"""Hands each file, or data in memory, to the reader of its format."""

from __future__ import annotations

import re
import zipfile
import zlib
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from podleap._core import Error
from podleap.arrays import Array
from podleap.snapshots.binary import read_npy, read_raw
from podleap.snapshots.hdf5 import read_hdf5
from podleap.snapshots.options import Options, words
from podleap.snapshots.variables import Container, Key, Variable

READ_FAILURES = (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error)


def _read_netcdf(path: Path) -> list[Container]:
    import netCDF4

    def read(name: str, key: Key) -> Array:
        with netCDF4.Dataset(path) as file:
            values: Any = np.ma.asarray(file[name][key or ...])
        return np.asarray(values.astype(np.result_type(values, np.float32)).filled(np.nan))

    container = Container(str(path))
    with netCDF4.Dataset(path) as file:
        groups = [file]
        for group in groups:
            groups.extend(group.groups.values())
            for name, one in group.variables.items():
                full = f"{group.path}/{name}".lstrip("/")
                container.variables[full] = Variable(
                    one.shape, np.dtype(one.dtype), partial(read, full), one.dimensions
                )
    return [container]


def _read_matlab(path: Path) -> list[Container]:
    import scipy.io

    def flatten(prefix: str, members: Mapping[str, Any]) -> dict[str, Variable]:
        found: dict[str, Variable] = {}
        for name, value in members.items():
            if isinstance(value, np.ndarray) and value.dtype.names and value.size == 1:
                found |= flatten(
                    f"{prefix}{name}/", {key: value[key].item() for key in value.dtype.names}
                )
            elif isinstance(value, np.ndarray):
                found[prefix + name] = Variable.of(value)
        return found

    try:
        return [Container(str(path), flatten("", scipy.io.loadmat(path)))]
    except scipy.io.matlab.MatReadError as failure:
        raise ValueError(failure) from None


def read_file(path: Path, options: Options, name: str | None = None) -> list[Container]:
    """`name` is for the array of a format that has no names."""
    suffix = path.suffix.lower()
    stem = re.sub(r"[_.\-\s]*\d[\d.]*$", "", path.stem) or "field"
    try:
        if suffix in (".nc", ".nc4", ".cdf"):
            return _read_netcdf(path)
        if suffix in (".h5", ".hdf5", ".hdf") or h5py.is_hdf5(path):
            return read_hdf5(path)
        if suffix == ".mat":
            return _read_matlab(path)
        if suffix == ".npy":
            return read_npy(path, name or stem)
        if suffix == ".npz":
            with np.load(path) as archive:
                return [Container(str(path), {key: Variable.of(archive[key]) for key in archive})]
        stored = [word.rpartition("=")[2] for word in words(options.fields)]
        stored += [word for word in options.polymer_spec[1] if word not in stored]
        return read_raw(path, [name] if name else stored or [stem], options)
    except READ_FAILURES as failure:
        raise Error(f"cannot read {path}, which may be truncated: {failure}") from None


def _in_memory(array: Any) -> Variable:
    if hasattr(array, "detach"):  # A torch tensor.
        array = array.detach().cpu()
        return Variable.of(array.double() if array.element_size() == 8 else array.float())
    if hasattr(array, "dims") and hasattr(array, "coords"):  # An xarray, which may be lazy.
        return Variable(
            array.shape, array.dtype, lambda key: array[key].to_numpy(), tuple(map(str, array.dims))
        )
    if isinstance(array, h5py.Dataset):
        return Variable(array.shape, array.dtype, array.__getitem__)
    return Variable.of(array)


def read_memory(source: Any) -> list[Container]:
    """A mapping of names to arrays, such as an xarray Dataset, or a single array."""
    arrays = (
        dict(source)
        if isinstance(source, Mapping)
        else {getattr(source, "name", None) or "field": source}
    )
    for array in list(arrays.values()):
        arrays |= getattr(array, "coords", {})
    variables = {str(name): _in_memory(array) for name, array in arrays.items()}
    return [Container("the data", variables, time_first=True)]
