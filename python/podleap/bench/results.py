"""The benchmark's lines, JSON and plots."""

from __future__ import annotations

import platform
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from datetime import date
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from podleap import _core
from podleap.bench.timing import Result, Timing
from podleap.outputs import replacing, write_json

PLOTTED = ("rollout", "project", "reconstruct", "reconstruct 80", "layouts")
# Far above rounding, and below any real mistake: in general, and for rollouts in 16 bits.
LARGEST_ERROR, LARGEST_NARROW_ERRORS = 1e-3, {"int16": 1e-2, "bfloat16": 0.2}
RATIOS = {
    "over_fastest_peer": "{:.2f}x as fast as the fastest peer",
    "avx2_over_fastest_peer": "{:.2f}x with AVX2",
    "int16_over_fastest_peer": "{:.2f}x in int16",
    "bfloat16_over_fastest_peer": "{:.2f}x in bfloat16",
    "bfloat16_over_bfloat16_peer": "{:.2f}x the fastest peer in bfloat16",
    "over_numpy": "{:.2f}x as fast as NumPy",
    "int16_over_numpy": "{:.2f}x with int16 modes",
    "of_peak": "{:.0%} of the core's peak",
    "of_read_bandwidth": "{:.0%} of the read bandwidth",
    "libtorch_over_python": "LibTorch is {:.2f}x as fast from C++ as from Python",
    "device_over_cpu": "the device gives {:.2f}x",
    "threads_over_one": "threads give {:.2f}x",
}


def plot_path(folder: Path, part: str) -> Path:
    return folder / f"bench-{part.replace(' ', '-')}.png"


def files_in(folder: Path) -> list[Path]:
    return [folder / "bench.json", *(plot_path(folder, part) for part in PLOTTED)]


def describe_machine() -> dict[str, Any]:
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    packages = ("podleap", "numpy", "torch", "onnxruntime", "openvino")
    return {
        "processor": processor[1] if processor else platform.machine(),
        "instruction_set": _core.instruction_set(),
        "date": date.today().isoformat(),
        "versions": {name: version(name) for name in packages if find_spec(name)},
    }


def _duration(timing: Timing) -> str:
    seconds = timing.median
    scale, unit = (1e6, "us") if seconds < 1e-3 else (1e3, "ms") if seconds < 1 else (1, "s ")
    return f"{scale * seconds:7.2f} {unit} ±{(timing.high - timing.low) / (2 * seconds):4.0%}"


def disagreeing(result: Result) -> list[str]:
    limits = LARGEST_NARROW_ERRORS if result.part == "rollout" else {}
    return [
        name
        for name, error in result.errors.items()
        if not error < limits.get(name.rpartition(" ")[2], LARGEST_ERROR)
    ]


def lines_of(result: Result) -> list[str]:
    """Medians, with half the distance between the quartiles."""
    title = f"{result.part}: {result.job}"
    if len(result.timings) == 1:
        return [f"{title:56}{_duration(*result.timings.values())}"]
    lines, steps = [title], result.sizes.get("steps")
    for name, timing in result.timings.items():
        each = f"{1e6 * timing.median / steps:10.2f} us a step" if steps else ""
        error = f"  error {result.errors[name]:.0e}" if name in result.errors else ""
        warning = "  DISAGREES" if name in disagreeing(result) else ""
        lines.append(f"  {name:24}{_duration(timing)}{each}{error}{warning}")
    ratios = "; ".join(RATIOS[name].format(ratio) for name, ratio in result.ratios.items())
    return [*lines, *(f"  {text}" for text in (ratios, result.note) if text)]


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
    content = {
        "machine": machine,
        "unit": "seconds per call",
        "results": list(map(asdict, results)),
    }
    write_json(folder / "bench.json", content)
    for part in PLOTTED:
        if shown := [result for result in results if result.part == part]:
            with replacing(plot_path(folder, part)) as partial:
                _plot(shown).savefig(partial, format="png")
        else:
            plot_path(folder, part).unlink(missing_ok=True)
