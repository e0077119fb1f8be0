from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from podleap.cli.common import Overwrite, say


def bench(
    model: Annotated[Path | None, Argument(metavar="[MODEL]")] = None,
    *,
    output: Annotated[Path, Option("--output", "-o", help="For JSON and plots.")] = Path(
        "podleap-bench"
    ),
    sweep: Annotated[
        bool, Option("--sweep", help="Many more shapes: 10 minutes, and 12 GB.")
    ] = False,
    only: Annotated[list[str] | None, Option(help="rollout, fields or calls.")] = None,
    seconds: Annotated[
        float, Option(min=0, max=3600, help="For each contender in each job.")
    ] = 0.3,
    overwrite: Overwrite = False,
) -> None:
    """Time a model, or the paper's shapes, beside other runtimes and the machine's limits."""
    from podleap import _core
    from podleap.bench.results import FILES, disagreeing, lines_of, write_results
    from podleap.bench.suites import PARTS, run_benchmark
    from podleap.bench.timing import machine_limits
    from podleap.model import load
    from podleap.outputs import prepare_folder

    parts = only or (PARTS[:2] if model else PARTS)
    if not set(parts) <= set(PARTS) or (model and sweep):
        raise BadParameter(f"--only takes {', '.join(PARTS)}, and --sweep takes no model")
    if model:
        load(model)
    prepare_folder(output, overwrite, FILES)
    limits = machine_limits(seconds)
    say(
        f"One core, with {_core.instruction_set()}: {limits['peak_gflops']:.0f} GFLOP/s at peak, "
        f"and reads of {limits['read_gigabytes_per_second']:.1f} GB/s."
    )
    if "rollout" in parts:
        from podleap.bench.peers import missing_peers

        if missing := missing_peers():
            say(f'Without {" and ".join(missing)}, which the extra "bench" installs.')
    results = []
    for result in run_benchmark(model, parts, sweep, seconds, output):
        results.append(result)
        say(*lines_of(result))
    write_results(output, limits | {"instruction_set": _core.instruction_set()}, results)
    say(f"The results are in {output}.")
    if wrong := [f"{name} in {one.job}" for one in results for name in disagreeing(one)]:
        raise _core.Error(f"some results differ from float64: {'; '.join(wrong)}.")
