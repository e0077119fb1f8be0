"""A text table for each step, with a row for each point: CSV, whitespace or Tecplot."""

from __future__ import annotations

import io
import itertools
import math
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from podleap._core import Error
from podleap.arrays import Array, Matrix
from podleap.mesh import Mesh
from podleap.snapshots.options import Options, words
from podleap.snapshots.steps import Steps
from podleap.snapshots.variables import SPACE_NAMES, TIME_NAMES, Container

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".vec", ".tec")
# A row of data begins with two numbers. What follows them may be missing.
ROW = re.compile(r'^[ \t",;]*(?:[-+]?[\d.]++(?:e[-+]?\d+)?(?:[,; \t"]++|$)){2}.*', re.I | re.M)


def _parse(path: Path) -> tuple[list[str], Matrix, float | None]:
    """The names of the columns if it has any, the rows, and Tecplot's time."""
    import pandas as pd

    text = path.read_text(encoding="utf-8-sig", errors="replace")
    first = ROW.search(text)
    if first is None:
        raise Error(
            f"{path} has no row of numbers. Save a table as UTF-8 text, or give --shape, --dtype "
            "and --order if it is raw binary."
        )
    head, body, row = text[: first.start()], text[first.start() :], first[0].strip()
    separator = next((one for one in ";\t," if one in row), r"\s+")
    tecplot = re.search(r"VARIABLES\s*=(.*?)\bZONE\b", head, re.I | re.S)
    listed = re.findall(r'"([^"]*)"|([^\s,"]+)', tecplot[1]) if tecplot else []
    names = [quoted or bare for quoted, bare in listed]
    try:
        if tecplot and re.search(r"=\s*BLOCK", head, re.I):
            rows = np.array(body.replace(",", " ").split(), float).reshape(len(names), -1).T
        else:
            cells = io.StringIO(body if separator == "," else body.replace(",", "."))
            table = pd.read_csv(cells, sep=separator, header=None, skipinitialspace=True)
            filled = table.apply(pd.to_numeric, errors="coerce").notna().any().to_numpy()
            rows = table.loc[:, filled].dropna(how="all").to_numpy(float)
    except ValueError as failure:
        raise Error(f"{path} is not one table of numbers: {failure}") from None
    for line in [] if tecplot else reversed(head.splitlines()):
        labels = re.split(separator, re.sub(r" *(\[.*?\]|\(.*?\))", "", line).strip("#% "))
        if len(labels) == len(filled):
            labels = list(itertools.compress(labels, filled))
        if len(labels) == rows.shape[1] and (not names or _places(labels)):
            names = labels
    time = re.search(r"SOLUTIONTIME\s*=\s*([-+\d.e]+)", head, re.I)
    return [_plain(name) for name in names], rows, float(time[1]) if time else None


def _plain(name: str) -> str:
    """Without a unit, as in "x [mm]" or "U m/s", and with ParaView's Points:0 as x."""
    name = re.sub(r"\s*[\[(].*|(?<=^\w) .*", "", name.strip(' "'))
    place = re.fullmatch(r"Points[:_]([012])", name)
    return SPACE_NAMES[int(place[1])] if place else name.replace("/", ".")


def _places(names: list[str]) -> list[int]:
    return [n for n, name in enumerate(names) if _plain(name).lower() in SPACE_NAMES]


def _guessed_names(rows: Matrix, path: Path, last: Matrix) -> list[str]:
    """Without a header: as many coordinates, which no step changes, as components."""
    count = rows.shape[1] // 2
    same = (rows == last).all(axis=0).tolist() if rows.shape == last.shape else []
    if count in (2, 3) and same == [True] * count + [False] * count:
        return [*SPACE_NAMES[:count], *"uvw"[:count]]
    raise Error(
        f"{path} does not name its {rows.shape[1]} columns. Give --columns, as in x,y,u,v,p."
    )


def read_tables(paths: list[Path], options: Options) -> Container:
    headings, rows, _ = _parse(paths[0])
    names = (
        words(options.columns) or headings or _guessed_names(rows, paths[0], _parse(paths[-1])[1])
    )
    if not len(set(names)) == len(names) == rows.shape[1]:
        raise Error(
            f"{paths[0]} has {rows.shape[1]} columns, but the names {', '.join(names)}. "
            "Give each its own with --columns."
        )
    places = sorted(_places(names), key=lambda n: names[n].lower())
    if not places or np.isnan(rows[:, places]).any():
        raise Error(
            f"{paths[0]} has the columns {', '.join(names)}, but each row needs coordinates named "
            "x, y or z. Rename them with --columns."
        )
    lines = {names[n]: np.unique(rows[:, n]) for n in places}
    lines = {name: line for name, line in lines.items() if len(line) > 1}
    shape = tuple(len(line) for line in lines.values())
    on_grid = math.prod(shape) == len(rows) == len(np.unique(rows[:, places], axis=0))

    def in_order(table: Matrix) -> Matrix:
        return table[np.lexsort(table[:, places[::-1]].T)] if on_grid else table

    points = in_order(rows)[:, places]
    clocks = [n for n, name in enumerate(names) if name in TIME_NAMES or name.lower() == "time"]
    stamps: dict[int, float | None] = {}

    def parse(step: int) -> dict[str, Array]:
        own, table, stamps[step] = _parse(paths[step])
        if own != headings or table.shape != rows.shape:
            raise Error(
                f"{paths[step]} has {len(table)} rows of {', '.join(own) or table.shape[1]}, "
                f"unlike {paths[0]}. It may be truncated."
            )
        table = in_order(table)
        if not np.array_equal(table[:, places], points):
            raise Error(
                f"{paths[step]} has other points than {paths[0]}, but a POD needs the same."
            )
        if clocks and np.ptp(table[:, clocks[0]]) != 0:
            raise Error(f"{paths[step]} holds several times, but each step needs its own table.")
        stamps[step] = table[0, clocks[0]] if clocks else stamps[step]
        return {
            name: table[:, n].reshape(shape if on_grid else -1)
            for n, name in enumerate(names)
            if n not in places + clocks
        }

    container = Container(str(paths[0]), step_names=list(map(str, paths)))
    steps = Steps(list(map(str, paths)), parse, example := parse(0))
    if stamps[0] is not None:
        for step in range(len(paths)):
            steps.fetch(step)
        container.times = np.array([stamps[step] for step in range(len(paths))], float)
    mesh = None if on_grid else Mesh.at(points)
    for name in example:
        variable = steps.variable(name, tuple(lines) if on_grid else ("point",))
        container.variables[name] = replace(variable, scales=lines, mesh=mesh)
    return container
