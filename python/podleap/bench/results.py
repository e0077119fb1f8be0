"""The benchmark's lines, JSON and plots."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from podleap.bench.timing import Result, Timing
from podleap.outputs import replacing, write_json

FILES = ("bench.json", "bench-*.png")
# Far above float32 and int16 rounding, and far below any real mistake.
LARGEST_ERROR = 1e-3


def _duration(timing: Timing) -> str:
    seconds = timing.median
    scale, unit = (1e6, "us") if seconds < 1e-3 else (1e3, "ms") if seconds < 1 else (1, "s ")
    return f"{scale * seconds:7.2f} {unit} ±{(timing.high - timing.low) / (2 * seconds):4.0%}"


def disagreeing(result: Result) -> list[str]:
    return [name for name, error in result.errors.items() if not error < LARGEST_ERROR]


def lines_of(result: Result) -> list[str]:
    """Medians, with half the distance between the quartiles."""
    title = f"{result.part}: {result.job}"
    if len(result.timings) == 1:
        return [f"{title:56}{_duration(*result.timings.values())}"]
    lines = [title]
    for name, timing in result.timings.items():
        error = f"  error {result.errors[name]:.0e}" if name in result.errors else ""
        warning = "  DISAGREES" if name in disagreeing(result) else ""
        lines.append(f"  {name:24}{_duration(timing)}{error}{warning}")
    return [
        *lines,
        "  " + "; ".join(f"{ratio:.2f} {name}" for name, ratio in result.ratios.items()),
    ]


def _plot(results: Sequence[Result]) -> Figure:
    figure = Figure(figsize=(10, 1.6 + 0.25 * len(results)), layout="constrained")
    axes = figure.subplots()
    for name in dict.fromkeys(name for result in results for name in result.timings):
        rows, low, median, high = np.transpose(
            [
                (row, *np.divide(own.median, [timing.high, timing.median, timing.low]))
                for row, result in enumerate(results)
                if (timing := result.timings.get(name)) and (own := result.timings["podleap"])
            ]
        )
        marker = "o" if name.startswith("podleap") else "x"
        axes.errorbar(median, rows, xerr=[median - low, high - median], fmt=marker, label=name)
    axes.set_yticks(range(len(results)), [result.job for result in results], parse_math=False)
    axes.set(xlabel="speed relative to podleap", xlim=(0, None), ylim=(len(results) - 0.5, -0.5))
    axes.set_title(results[0].part)
    figure.legend(loc="outside lower center", ncols=5, frameon=False)
    return figure


def write_results(folder: Path, machine: Mapping[str, Any], results: Sequence[Result]) -> None:
    write_json(folder / "bench.json", {"machine": machine, "results": list(map(asdict, results))})
    compared = [result for result in results if len(result.timings) > 1]
    for part in dict.fromkeys(result.part for result in compared):
        with replacing(folder / f"bench-{part.replace(' ', '-')}.png") as partial:
            _plot([result for result in compared if result.part == part]).savefig(
                partial, format="png"
            )
