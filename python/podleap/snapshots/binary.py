"""Arrays that lie plainly in a file: .npy, and raw binary with a stated shape."""

from __future__ import annotations

import math
from pathlib import Path
from typing import IO, Any, Literal

import numpy as np

from podleap._core import Error
from podleap.arrays import Array
from podleap.snapshots.options import Options
from podleap.snapshots.variables import Container, Key, Variable

MAPPED_BYTES = 64 << 20


def strided(
    path: Path | IO[bytes],
    offset: int,
    dtype: np.dtype[Any],
    shape: tuple[int, ...],
    strides: tuple[int, ...],
) -> Variable:
    """Maps a little of the file at a time, so that it counts against no limit on memory."""

    def read(key: Key) -> Array:
        ranges = [range(extent)[part] for extent, part in zip(shape, key, strict=True)]
        steps = [stride * part.step for stride, part in zip(strides, ranges, strict=True)]
        out = np.empty([len(part) for part in ranges], dtype)
        corner = offset + sum(
            part.start * stride for part, stride in zip(ranges, strides, strict=True)
        )
        _copy(path, corner, steps, out)
        return out

    return Variable(shape, dtype, read)


def _copy(path: Path | IO[bytes], corner: int, strides: list[int], out: Array) -> None:
    reaches = [(extent - 1) * stride for extent, stride in zip(out.shape, strides, strict=True)]
    if sum(reaches) > MAPPED_BYTES:
        axis = int(np.argmax(reaches))
        front, back = np.array_split(out, 2, axis)
        _copy(path, corner, strides, front)
        _copy(path, corner + front.shape[axis] * strides[axis], strides, back)
    elif out.size:
        window = np.memmap(path, np.uint8, "r", corner, (sum(reaches) + out.itemsize,))
        out[...] = np.ndarray(out.shape, out.dtype, window, 0, strides)


def _strides(shape: tuple[int, ...], order: str, itemsize: int) -> tuple[int, ...]:
    return tuple(
        itemsize * math.prod(shape[:axis] if order == "F" else shape[axis + 1 :])
        for axis in range(len(shape))
    )


def read_npy(path: Path, name: str) -> list[Container]:
    with path.open("rb") as file:
        first_version = np.lib.format.read_magic(file) == (1, 0)
        read_header = (
            np.lib.format.read_array_header_1_0
            if first_version
            else np.lib.format.read_array_header_2_0
        )
        shape, fortran, dtype = read_header(file)
        offset = file.tell()
    needed, found = offset + math.prod(shape) * dtype.itemsize, path.stat().st_size
    if found < needed and not dtype.hasobject:
        raise Error(
            f"{path} is truncated: it has {found} of {needed} bytes. "
            "Copy it again, or leave it out."
        )
    strides = _strides(shape, "F" if fortran else "C", dtype.itemsize)
    return [Container(str(path), {name: strided(path, offset, dtype, shape, strides)})]


def _stated_format(
    path: Path, options: Options
) -> tuple[tuple[int, ...], np.dtype[Any], Literal["C", "F"]]:
    if options.shape is None or options.dtype is None:
        raise Error(
            f"{path} is in no format that podleap knows by its ending. If it is raw binary, give "
            "--shape, --dtype and --order, as in --shape 128,64,32 --dtype float64 --order F."
        )
    try:
        dtype = np.dtype(options.dtype)
    except (TypeError, ValueError) as failure:
        raise Error(f"--dtype {options.dtype} is not valid: {failure}") from None
    if dtype.kind not in "fiu" or min(options.header, options.trailer) < 0:
        raise Error("--header and --trailer must be positive, and --dtype a type of number.")
    return options.extents, dtype, options.index_order


def read_raw(path: Path, names: list[str], options: Options) -> list[Container]:
    """A header, then any number of snapshots of the named fields in turn, then a trailer."""
    shape, dtype, order = _stated_format(path, options)
    field_bytes = math.prod(shape) * dtype.itemsize
    payload = path.stat().st_size - options.header - options.trailer
    count, left = divmod(payload, field_bytes * len(names))
    if count < 1 or left:
        raise Error(
            f"{path} has {payload} bytes, which is not a whole number of snapshots of "
            f"{field_bytes * len(names)} bytes. "
            "It is truncated, or --shape, --dtype, --fields, --header or --trailer is off."
        )
    strides = (field_bytes * len(names), *_strides(shape, order, dtype.itemsize))
    variables = {
        name: strided(path, options.header + number * field_bytes, dtype, (count, *shape), strides)
        for number, name in enumerate(names)
    }
    return [Container(str(path), variables, time_first=True)]
