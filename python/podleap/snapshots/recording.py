"""A run that a Recorder wrote."""

from __future__ import annotations

import json
from dataclasses import replace
from pathlib import Path

import numpy as np

from podleap import _core
from podleap._core import Error
from podleap.arrays import Array, Matrix, Rows
from podleap.layout import FieldLayout, Layout
from podleap.parallel import Team
from podleap.snapshots.arrays import chosen_rows
from podleap.snapshots.base import Run
from podleap.snapshots.options import Options
from podleap.snapshots.selection import select
from podleap.snapshots.window import cropped_axes


class RecordedRun(Run):
    def __init__(self, path: Path, options: Options) -> None:
        self.origin = str(path)
        self._folder = _core.Folder(path)
        self._folder.expect_kind("recording")
        if options.polymer or options.interval or options.time_axis is not None:
            raise Error(
                f"{path} is a recording, which knows its polymer, interval and axes. "
                "Leave those options out. A polymer must be recorded with bind_polymer."
            )
        usable = ("fields", "times", "crop", "group", "weighted")
        options.refuse(
            f"to the recording {path}", *(key for key in vars(options) if key not in usable)
        )
        self.options = options
        manifest = json.loads(self._folder.manifest)
        self._chosen = np.array(chosen_rows(self._folder.rows("snapshots"), options, self.origin))
        self._unverified = set(self._chosen.tolist())
        self._weights_verified = False
        self._weighted = options.weighted
        self.times = manifest["start"] + manifest["interval"] * self._chosen
        self.interval = manifest["interval"] * (options.time_range.step or 1)

        stored = Layout.from_manifest(manifest, self._folder)
        if stored.size != manifest["arrays"]["snapshots"]["columns"]:
            raise Error(f"the manifest of {path} was altered: its fields do not fit its snapshots.")
        self._stored: dict[str, tuple[FieldLayout, list[range]]] = {}
        selected = select({name: name for name in stored}, options, self.origin)
        whole_polymer = {field.name for field in stored.polymer} <= {one.name for one in selected}
        fields = []
        for one in selected:
            field = stored[one.source]
            axes = cropped_axes(field.shape, options, one.name)
            self._stored[one.name] = field, axes
            fields.append(
                replace(
                    field,
                    name=one.name,
                    shape=tuple(len(axis) for axis in axes),
                    group=options.groups.get(one.name, field.group),
                    polymer=field.polymer if whole_polymer else "",
                    coordinates=[
                        np.take(line, axis).tolist()
                        for line, axis in zip(field.coordinates, axes, strict=False)
                    ],
                    mesh=field.mesh
                    and (field.mesh.cropped(axes[0]) if options.crop else field.mesh),
                )
            )
        self.layout = Layout(fields)
        self.cropped = self.layout.size != stored.size

    def _read(self, array: str, rows: list[int], field: FieldLayout, points: slice) -> Array:
        stored, axes = self._stored[field.name]
        if stored.shape == field.shape:
            return self._folder.read_block(
                array, rows, stored.offset + points.start, points.stop - points.start
            )
        kept = np.unravel_index(np.arange(points.start, points.stop), field.shape)
        places = np.ravel_multi_index(
            [np.take(axis, index) for axis, index in zip(axes, kept, strict=True)], stored.shape
        )
        first, count = stored.offset + int(places[0]), int(places[-1] - places[0]) + 1
        return np.concatenate(
            [
                self._folder.read_block(array, [row], first, count)[:, places - places[0]]
                for row in rows
            ]
        )

    def read(self, rows: Rows, field: FieldLayout, points: slice) -> Array:
        # A checksum covers a whole snapshot. Ranks that read parts share that work in `verify`.
        if points.stop - points.start == field.size:
            self.verify(rows, Team())
        return self._read("snapshots", self._chosen[rows].tolist(), field, points)

    def weights(self, field: FieldLayout, points: slice) -> Matrix:
        if points.stop - points.start == field.size:
            self.verify(np.zeros(0, int), Team())
        weights = self._read("weights", [0], field, points)[0]
        return np.asarray(weights if self._weighted else np.ones_like(weights), float)

    def verify(self, rows: Rows, team: Team) -> None:
        mine = self._unverified.intersection(self._chosen[rows].tolist())
        if not all(team.gather(self._weights_verified)):
            self._folder.verify_rows("weights", [0], team.comm)
            if any(field.mesh for field in self.layout.values()):
                self._folder.verify_rows("points", [0, 1, 2], team.comm)
        # A rank may have verified some on its own, but all must name the same.
        if wanted := set().union(*team.gather(mine)):
            self._folder.verify_rows("snapshots", sorted(wanted), team.comm)
        self._weights_verified = True
        self._unverified -= wanted
