"""Arrays with named axes and the CF conventions: NetCDF, Zarr and xarray."""

from __future__ import annotations

import mmap
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from podleap._core import Error
from podleap.arrays import Array
from podleap.snapshots.variables import Container, Key, Variable, unmasked

Attributes = Mapping[str, Any]
# Attributes that name arrays which describe another.
REFERENCES = ("bounds", "climatology", "coordinates", "cell_measures", "grid_mapping")


def _with_conventions(origin: str, arrays: Mapping[str, tuple[Variable, Attributes]]) -> Container:
    container, clock = Container(origin, {name: one for name, (one, _) in arrays.items()}), ""
    referred = {
        word
        for _, own in arrays.values()
        for key in REFERENCES
        for word in str(own.get(key, "")).split()
    }
    for name, (one, own) in arrays.items():
        units = str(own.get("units", ""))
        is_time = " since " in units or own.get("axis") == "T" or one.dtype.kind in "mM"
        if one.dims == (name.rpartition("/")[2],) and (is_time or one.dims == ("time",)):
            clock, container.times = one.dims[0], one.values()
            container.time_units = units, str(own.get("calendar", "standard"))
            container.notes += [f"times in {units}"] if units else []
    for name, (one, own) in arrays.items():
        aside = name.rpartition("/")[2] in referred or own.get("is_coordinate")
        flags = "flag_values" in own or "flag_masks" in own
        measure = str(own.get("cell_measures", "")).rpartition(":")[2].strip()
        container.variables[name] = replace(
            one,
            dims=tuple("t" if dim == clock else dim for dim in one.dims),
            role="auxiliary" if aside else "flags" if flags else "",
            weights=container.named(measure) if measure else None,
        )
    return container


def _check_whole(path: Path) -> None:
    """A classic file that is cut short reads as zeros, except from memory."""
    import netCDF4

    with path.open("rb") as raw, mmap.mmap(raw.fileno(), 0, access=mmap.ACCESS_READ) as content:
        if content[:3] == b"CDF":
            with netCDF4.Dataset(path.name, memory=content) as file:
                for one in file.variables.values():
                    if one.size:
                        one[tuple(extent - 1 for extent in one.shape) or ...]


def read_netcdf(path: Path) -> list[Container]:
    """Not through xarray, which masks neither unwritten values nor those out of range."""
    import netCDF4

    def read(name: str, key: Key) -> Array:
        with netCDF4.Dataset(path) as file:
            return unmasked(file[name][key or ...])

    try:
        _check_whole(path)
    except RuntimeError as failure:
        raise OSError(failure) from None
    arrays = {}
    with netCDF4.Dataset(path) as file:
        groups = [file]
        for group in groups:
            groups.extend(group.groups.values())
            for name, one in group.variables.items():
                full = f"{group.path}/{name}".lstrip("/")
                kind = np.dtype(one.dtype)
                kind = np.result_type(kind, np.float32) if kind.kind in "iu" else kind
                arrays[full] = (
                    Variable(one.shape, kind, partial(read, full), one.dimensions),
                    vars(one),
                )
    return [_with_conventions(str(path), arrays)]


def read_xarrays(origin: str, fields: Mapping[Any, Any]) -> Container:
    """A Dataset, or DataArrays by name. They may be lazy."""

    def described(array: Any, **more: bool) -> tuple[Variable, Attributes]:
        bare, dims = array.variable, tuple(map(str, array.dims))
        variable = Variable(bare.shape, bare.dtype, lambda key: bare[key].to_numpy(), dims)
        return variable, {
            key: array.encoding.get(key, "") for key in REFERENCES
        } | array.attrs | more

    arrays = {str(name): described(array) for name, array in fields.items()}
    for array in fields.values():
        arrays |= {
            str(key): described(one, is_coordinate=True) for key, one in array.coords.items()
        }
    return _with_conventions(origin, arrays)


def read_zarr(path: Path) -> list[Container]:
    try:
        import xarray

        groups = xarray.open_groups(
            path, engine="zarr", decode_times=False, consolidated=False, cache=False
        )
    except ImportError:
        raise Error(f"{path} is read with xarray and Zarr: pip install xarray zarr.") from None
    except KeyError:
        raise Error(f"{path} does not name the axes of its arrays. Write it with xarray.") from None
    fields = {
        f"{group}/{name}".lstrip("/"): array
        for group, own in groups.items()
        for name, array in own.items()
    }
    return [read_xarrays(str(path), fields)]
