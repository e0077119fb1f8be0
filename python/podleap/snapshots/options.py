"""What a user may say about snapshots that their files do not."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from podleap._core import Error

Words = str | Sequence[str]


def words(given: Words | None) -> list[str]:
    """Takes "a,b" as well as ["a", "b"]."""
    items = [given] if isinstance(given, str) else given or []
    return [word.strip() for item in items for word in item.split(",") if word.strip()]


def parse_slice(given: slice | str | None, option: str) -> slice:
    if not isinstance(given, str):
        parsed = given or slice(None)
    else:
        try:
            bounds = [int(bound) if bound.strip() else None for bound in given.split(":")]
        except ValueError:
            bounds = []
        if len(bounds) not in (2, 3):
            raise Error(
                f'{option} is "{given}", but must be first:end or first:end:stride, in indices.'
            )
        parsed = slice(*bounds)
    if parsed.step is not None and parsed.step < 1:
        raise Error(f"{option} has the stride {parsed.step}, but it must be 1 or more.")
    return parsed


@dataclass(frozen=True)
class Options:
    """The keywords of `open_snapshots`; docs/data.md describes them."""

    fields: Words | None = None
    time_axis: int | str | None = None
    component_axis: int | None = None
    axes: Words | None = None
    interval: float | None = None
    times: slice | str | None = None
    crop: str | Sequence[slice | str] | None = None
    group: Words | Mapping[str, Words] | None = None
    polymer: str | None = None
    extensibility: float | None = None
    modulus: float = 1.0
    rest: float = 1.0
    weighted: bool = True
    weights: Any = None
    valid: str | None = None
    fill: bool = False
    columns: Words | None = None
    shape: str | Sequence[int] | None = None
    dtype: str | None = None
    order: str | None = None
    header: int = 0
    trailer: int = 0

    def __post_init__(self) -> None:
        if self.interval is not None and not 0 < self.interval < math.inf:
            raise Error(f"--interval is {self.interval}, but must be positive.")
        if not self.polymer:
            self.refuse("without --polymer", "extensibility", "modulus", "rest")
        if not self.weighted:
            self.refuse("with --no-weighted", "weights")
        if self.shape is None:
            self.refuse("without --shape", "order")

    @property
    def given(self) -> dict[str, Any]:
        """Those that differ from their defaults."""
        usual = vars(Options)
        return {
            name: value
            for name, value in vars(self).items()
            if value is not None and (usual[name] is None or value != usual[name])
        }

    def refuse(self, where: str, *names: str) -> None:
        if found := [f"--{name.replace('_', '-')}" for name in names if name in self.given]:
            raise Error(f"{' and '.join(found)} cannot apply {where}.")

    @property
    def portable(self) -> dict[str, Any]:
        """For a model to remember: what would also hold for another run, as JSON."""

        def text(part: slice) -> str:
            return ":".join("" if n is None else str(n) for n in (part.start, part.stop, part.step))

        step = self.time_range.step or 1
        plain = {
            "times": f"{max(self.time_range.start or 0, 0) % step}::{step}" if step > 1 else None,
            "crop": ",".join(map(text, self.crops)),
            "weights": str(self.weights) if isinstance(self.weights, str | Path) else None,
            "dtype": None if self.dtype is None else np.dtype(self.dtype).str,
        }
        kept = {name: plain.get(name, value) for name, value in self.given.items()}
        listed = json.dumps(kept, default=lambda value: np.asarray(value).tolist())
        return {name: value for name, value in json.loads(listed).items() if value is not None}

    @property
    def extents(self) -> tuple[int, ...]:
        shape = self.shape if self.shape is not None else ""
        given = words(shape.lower().replace("x", ",")) if isinstance(shape, str) else shape
        if not len(given) or not all(str(n).isdecimal() and int(n) > 0 for n in given):
            raise Error(f"--shape is {self.shape}, but must be like 128,64,32.")
        return tuple(int(extent) for extent in given)

    @property
    def index_order(self) -> Literal["C", "F"]:
        if (self.order or "").upper() not in ("C", "F"):
            raise Error("--shape needs --order: F if the first index varies fastest, or else C.")
        return "F" if (self.order or "").upper() == "F" else "C"

    @property
    def validity(self) -> tuple[str, str, float]:
        """The array of flags, and how a valid point's flag compares with which number."""
        found = re.fullmatch(r"\s*([^<=>]*?)\s*(?:([<=>])=?\s*(-?\d+\.?\d*))?\s*", self.valid or "")
        if found is None or re.search("[<>]=|!", self.valid or ""):
            raise Error(f'--valid is "{self.valid}", but must be like chc>0 or flags=0.')
        return found[1], found[2] or ">", float(found[3] or 0)

    @property
    def lacks_time_axis(self) -> bool:
        return isinstance(self.time_axis, str) and self.time_axis.lower() == "none"

    @property
    def time_range(self) -> slice:
        return parse_slice(self.times, "--times")

    @property
    def crops(self) -> list[slice]:
        given = words(self.crop) if isinstance(self.crop, str) else self.crop or []
        return [parse_slice(one, "--crop") for one in given]

    @property
    def groups(self) -> dict[str, str]:
        """The group of each field that was given one."""
        if isinstance(self.group, Mapping):
            lists = list(self.group.items())
        else:
            entries = [self.group] if isinstance(self.group, str) else self.group or []
            if not all("=" in entry for entry in entries):
                raise Error(f"--group is {self.group!r}, but must be like velocity=u,v.")
            lists = [
                (entry.partition("=")[0].strip(), entry.partition("=")[2]) for entry in entries
            ]
        return {name: group for group, names in lists for name in words(names)}

    @property
    def polymer_spec(self) -> tuple[str, list[str]]:
        """The variable, and the arrays that hold its components."""
        variable, _, names = (self.polymer or "").partition(":")
        if self.polymer and not words(names):
            raise Error(f'--polymer is "{self.polymer}", but must be like log:Axx,Axy,Ayy.')
        return variable.strip().lower(), words(names)
