"""HDF5 files, with an XDMF file beside them for ParaView."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import h5py

from podleap._core import Error
from podleap.arrays import Array, Matrix, blocks
from podleap.export.xdmf import CUT_OFF, describe_in_xdmf
from podleap.layout import FieldLayout, Layout
from podleap.outputs import check_free, replacing
from podleap.progress import Advance, progress_bar
from podleap.shared_file import Reserved, SharedFile, shared_hdf5
from podleap.sweep import Sweep

# Few enough to stay in cache between reading and writing.
BLOCK_VALUES = 1 << 20
TRUNCATED = f"These fields are made of the POD modes alone. The RMS that they lack is in {CUT_OFF}."


@dataclass(frozen=True)
class Product:
    layout: Layout
    times: Matrix
    states: Callable[[FieldLayout, slice], Callable[[slice], Array]]
    """For a stretch of a field, what gives its values at a slice of `times`."""
    depth: int = 1
    """How many values that holds for each point."""
    constants: Callable[[FieldLayout, slice], Mapping[str, Array]] = lambda *_: {}
    """Such as the mean, by the name of their group."""
    tables: Mapping[str, Array] = field(default_factory=dict)
    polymer_floor: float = 0.0
    series: str = ""
    """The group of the states."""


def _label_axes(file: h5py.File, dataset: h5py.Dataset, one: FieldLayout, first: str) -> None:
    dataset.dims[0].label = first
    for axis, (label, line) in enumerate(zip(one.axis_names, one.coordinates, strict=False), 1):
        name = f"{one.name}.{label}".replace("/", ".")
        scale = file.create_dataset(f"coordinates/{name}", data=line)
        scale.make_scale(label)
        dataset.dims[axis].attach_scale(scale)
        dataset.dims[axis].label = label


@dataclass(frozen=True)
class Target:
    """Collective."""

    path: Path
    overwrite: bool = False
    conformation: bool = False
    """Whether Cxx, Cxy, ... are written beside the polymer's root."""
    sweep: Sweep = field(default_factory=Sweep)

    def __post_init__(self) -> None:
        with self.sweep.team.together():
            if ":" in self.path.name or self.path.suffix.lower() == ".xdmf" or self.path.is_dir():
                raise Error(
                    f"{self.path} must name the HDF5 file, without a colon. "
                    "The XDMF file goes beside it."
                )
            for one in (self.path, self.path.with_suffix(".xdmf")):
                check_free(one, self.overwrite)

    def _datasets(self, product: Product) -> dict[str, Reserved]:
        datasets, first = {}, slice(0, 1)
        for name, one in product.layout.items():
            dtype = product.states(one, first)(first).dtype
            tensor = [f"C{one.polymer}"] if self.conformation and one.polymer else []
            for label in (name, *tensor):
                datasets[product.series + label] = Reserved(one.shape, dtype, len(product.times))
            for group in product.constants(one, first):
                datasets[f"{group}/{name}"] = Reserved(one.shape)
        return datasets

    def _tiles(self, size: int, depth: int, count: int) -> Iterator[tuple[slice, slice]]:
        """This rank's points and times. The ranks share the times of a field that is small."""
        if size * depth <= self.sweep.block_values:
            yield slice(0, size), self.sweep.team.share(count)
        else:
            for points in replace(self.sweep, depth=depth).stretches(size):
                yield points, slice(0, count)

    def _fill(
        self, file: SharedFile, product: Product, fields: list[FieldLayout], advance: Advance
    ) -> None:
        most = min(BLOCK_VALUES, self.sweep.block_values)
        depth = product.depth * len(fields)
        for points, times in self._tiles(fields[0].size, depth, len(product.times)):
            for one in fields if times.start == 0 < times.stop else ():
                for group, values in product.constants(one, points).items():
                    file.put(f"{group}/{one.name}", points, values)
            sources = {one.name: product.states(one, points) for one in fields}
            width = (points.stop - points.start) * len(fields)
            for some in blocks(times.stop - times.start, width, most):
                rows = slice(times.start + some.start, times.start + some.stop)
                states = {name: source(rows) for name, source in sources.items()}
                if self.conformation and fields[0].polymer:
                    states |= product.layout.conformation(states, product.polymer_floor)
                for name, values in states.items():
                    file.put(product.series + name, points, values, rows.start)
                advance(width * (rows.stop - rows.start))

    def _describe(self, product: Product, layout: Layout, file: h5py.File) -> None:
        first_axis = "mode" if product.series else "t"
        file.update({first_axis: product.times, **product.tables})
        for name, one in layout.items():
            dataset = file[product.series + name]
            if CUT_OFF in file:
                dataset.attrs["comment"] = TRUNCATED
            _label_axes(file, dataset, one, first_axis)
        pieces = describe_in_xdmf(file, self.path.name, layout, product.series, product.times)
        with (
            replacing(self.path.with_suffix(".xdmf")) as xdmf,
            xdmf.open("w", encoding="utf-8") as text,
        ):
            text.writelines(pieces)
            file.flush()

    def write(self, product: Product) -> None:
        team, stored = self.sweep.team, product.layout
        if self.conformation and not stored.polymer:
            raise Error("there is no polymer, and so no conformation tensor.")
        tensor = [replace(one, name=f"C{one.polymer}") for one in stored.polymer]
        layout = Layout([*stored.values(), *(tensor if self.conformation else ())])
        datasets = team.on_root(lambda: self._datasets(product))
        work = len(product.times) * stored.size / team.size
        with (
            shared_hdf5(
                self.path, team, datasets, partial(self._describe, product, layout)
            ) as file,
            progress_bar("Exporting", work, team.is_root) as advance,
        ):
            for fields in stored.bundles:
                self._fill(file, product, fields, advance)
