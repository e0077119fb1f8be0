"""What a user may say about snapshots that their files do not."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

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
    shape: str | Sequence[int] | None = None
    dtype: str | None = None
    order: str | None = None
    header: int = 0
    trailer: int = 0

    def __post_init__(self) -> None:
        if self.interval is not None and not 0 < self.interval < math.inf:
            raise Error(f"--interval is {self.interval}, but must be positive.")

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
