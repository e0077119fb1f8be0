"""The numbers in the names of files, folders and groups."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import TypeVar

import numpy as np

from podleap.arrays import Matrix

Name = TypeVar("Name")
NUMBER = re.compile(r"(\d+(?:\.\d+)?(?:[eE][-+]\d+)?)")


def in_order(names: Iterable[Name]) -> list[Name]:
    """_9 precedes _10, t0.25 precedes t0.5, and 7.5e-05 precedes 0.0001."""

    def key(name: Name) -> list[float | str]:
        return [float(part) if n % 2 else part for n, part in enumerate(NUMBER.split(str(name)))]

    return sorted(names, key=key)


def counted_by(names: Sequence[str]) -> tuple[Matrix | None, bool]:
    """The one number in which the names differ, and whether it is plainly a time."""
    parts = [NUMBER.split(name) for name in names]
    if len({len(one) for one in parts}) > 1 or len(set(names)) < len(names):
        return None, False
    varying = [n for n, column in enumerate(zip(*parts, strict=True)) if len(set(column)) > 1]
    if len(varying) != 1 or varying[0] % 2 == 0:
        return None, False
    numbers = np.array([float(one[varying[0]]) for one in parts])
    is_labelled = re.search(r"(^|/|(?<![a-z])t(ime)?[_=]?)$", parts[0][varying[0] - 1].lower())
    return numbers, bool(is_labelled and (numbers % 1).any())
