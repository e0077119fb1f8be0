"""HDF5 files, with an XDMF file beside them for ParaView."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import h5py

from podleap._core import Error
from podleap.arrays import Array, Matrix, blocks
from podleap.export.xdmf import CUT_OFF, describe_in_xdmf
from podleap.layout import Layout
from podleap.outputs import check_free, replacing
from podleap.progress import progress_bar

Fields = Mapping[str, Array]
# Few enough to stay in cache between reading and writing.
BLOCK_VALUES = 1 << 20
TRUNCATED = f"These fields are made of the POD modes alone. The RMS that they lack is in {CUT_OFF}."


@dataclass(frozen=True)
class Target:
    path: Path
    overwrite: bool = False
    conformation: bool = False
    """Whether Cxx, Cxy, ... are written beside the polymer's root."""

    def __post_init__(self) -> None:
        if ":" in self.path.name or self.path.suffix.lower() == ".xdmf" or self.path.is_dir():
            raise Error(
                f"{self.path} must name the HDF5 file, without a colon. "
                "The XDMF file goes beside it."
            )
        for one in (self.path, self.path.with_suffix(".xdmf")):
            check_free(one, self.overwrite)

    def write(
        self,
        layout: Layout,
        times: Matrix,
        read: Callable[[slice], Fields],
        extras: Fields | None = None,
        polymer_floor: float = 0.0,
        series: str = "",
    ) -> None:
        """Writes what `read` gives for each slice of `times` under `series`, a few at a time."""
        path, stored = self.path, layout
        if self.conformation:
            added = (replace(one, name=f"C{one.polymer}") for one in stored.polymer)
            layout = Layout([*stored.values(), *added])

        def with_conformation(fields: Fields) -> Fields:
            return (
                {**fields, **stored.conformation(fields, polymer_floor)}
                if self.conformation
                else fields
            )

        with (
            replacing(path) as data_file,
            replacing(path.with_suffix(".xdmf")) as xdmf_file,
            h5py.File(data_file, "w") as file,
            progress_bar("Exporting", len(times), True) as advance,
        ):
            file.attrs["written_by"] = "podleap"
            file["mode" if series else "t"] = times
            for name, values in (extras or {}).items():
                file[name] = values
            for rows in blocks(len(times), layout.size, BLOCK_VALUES):
                for name, values in with_conformation(read(rows)).items():
                    file.require_dataset(
                        series + name, (len(times), *layout[name].shape), values.dtype
                    )[rows] = values
                advance(rows.stop - rows.start)
            for name, field in layout.items():
                dataset = file[series + name]
                if CUT_OFF in file:
                    dataset.attrs["comment"] = TRUNCATED
                dataset.dims[0].label = "mode" if series else "t"
                named = zip(field.axis_names, field.coordinates, strict=False)
                for axis, (label, line) in enumerate(named, 1):
                    scale = file.create_dataset(
                        f"coordinates/{f'{name}.{label}'.replace('/', '.')}", data=line
                    )
                    scale.make_scale(label)
                    dataset.dims[axis].attach_scale(scale)
                    dataset.dims[axis].label = label
            with xdmf_file.open("w", encoding="utf-8") as text:
                text.writelines(describe_in_xdmf(file, path.name, layout, series, times))
