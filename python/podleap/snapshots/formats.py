"""Hands each file, or data in memory, to the reader of its format."""

from __future__ import annotations

import re
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from podleap._core import Error
from podleap.snapshots.binary import read_npy, read_raw
from podleap.snapshots.hdf5 import read_hdf5
from podleap.snapshots.labelled import read_netcdf, read_xarrays, read_zarr
from podleap.snapshots.meshes import SERIES_SUFFIXES, STEP_SUFFIXES, read_meshes
from podleap.snapshots.names import NUMBER
from podleap.snapshots.options import Options, words
from podleap.snapshots.tables import TABLE_SUFFIXES, read_tables
from podleap.snapshots.variables import Container, Variable

RAW_OPTIONS = ("dtype", "header", "trailer")
READ_FAILURES = (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error)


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


def is_zarr(path: Path) -> bool:
    return any((path / marker).exists() for marker in ("zarr.json", ".zgroup"))


def is_foam_case(path: Path) -> bool:
    return (path / "system" / "controlDict").exists()


def _read_arrays(path: Path, name: str) -> list[Container] | None:
    """None if it is in no format that describes itself."""
    suffix = path.suffix.lower()
    if is_zarr(path):
        return read_zarr(path)
    if is_foam_case(path) or suffix in SERIES_SUFFIXES:
        return [read_meshes([path])]
    if suffix in (".nc", ".nc4", ".cdf"):
        return read_netcdf(path)
    if suffix in (".h5", ".hdf5", ".hdf") or h5py.is_hdf5(path):
        return read_hdf5(path)
    if suffix == ".mat":
        return _read_matlab(path)
    if suffix == ".npy":
        return read_npy(path, name)
    if suffix == ".npz":
        with np.load(path) as archive:
            return [Container(str(path), {key: Variable.of(archive[key]) for key in archive})]
    return None


def is_parsed_whole(path: Path, options: Options) -> bool:
    suffix = path.suffix.lower()
    return suffix in STEP_SUFFIXES or (suffix in TABLE_SUFFIXES and options.dtype is None)


def read_files(paths: list[Path], options: Options, name: str | None = None) -> list[Container]:
    """`name` is for the array of a format that has no names."""
    path, containers = paths[0], []
    try:
        if is_parsed_whole(path, options):
            options.refuse(f"to {path}", "time_axis", "component_axis", "shape", *RAW_OPTIONS)
            if path.suffix.lower() in TABLE_SUFFIXES:
                return [read_tables(paths, options)]
        options.refuse(f"to {path}, which is no text table", "columns")
        if is_parsed_whole(path, options):
            return [read_meshes(paths)]
        for path in paths:
            stem = re.sub(rf"[_.\-\s=]*{NUMBER.pattern}[\d.]*$", "", path.stem) or "field"
            if (found := _read_arrays(path, name or stem)) is not None:
                options.refuse(f"to {path}, which is not raw binary", *RAW_OPTIONS)
            elif re.fullmatch(r"\.f\d{5}", path.suffix) and options.shape is None:
                raise Error(f"{path} is from Nek5000. Name the .nek5000 file that visnek writes.")
            else:
                stored = [word.rpartition("=")[2] for word in words(options.fields)]
                stored += [word for word in options.polymer_spec[1] if word not in stored]
                found = read_raw(path, [name] if name else stored or [stem], options)
            containers += found
    except READ_FAILURES as failure:
        raise Error(f"cannot read {path}, which may be truncated: {failure}") from None
    return containers


def _in_memory(array: Any) -> Variable:
    if hasattr(array, "detach"):  # A torch tensor.
        array = array.detach().cpu()
        return Variable.of(array.double() if array.element_size() == 8 else array.float())
    if isinstance(array, h5py.Dataset):
        return Variable(array.shape, array.dtype, array.__getitem__)
    return Variable.of(array)


def read_memory(source: Any, options: Options) -> list[Container]:
    """A mapping of names to arrays, such as an xarray Dataset, or a single array."""
    options.refuse("to arrays in memory", "columns", *RAW_OPTIONS)
    named = (
        source
        if isinstance(source, Mapping)
        else {getattr(source, "name", None) or "field": source}
    )
    container = read_xarrays(
        "the data", {name: one for name, one in named.items() if hasattr(one, "coords")}
    )
    plain = {
        str(name): _in_memory(one) for name, one in named.items() if not hasattr(one, "coords")
    }
    container.variables = (
        dict.fromkeys(map(str, named), Variable.of(0)) | container.variables | plain
    )
    container.time_first = True
    return [container]
