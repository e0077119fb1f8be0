from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from podleap.cli.common import Overwrite, say
from podleap.cli.option_groups import Given, option_group

DEFAULT_OUTPUT = Path("podleap-bench")
SHAPE = {
    "forecaster": (
        str,
        Option(help="Of a shape of your own: pod-dl, pod-rdl, linear or linear-mlp."),
    ),
    "layers": (int, Option(min=1, max=64, help="Its depth.")),
    "width": (int, Option(min=1, max=4096, help="64 by default, and 512 for linear-mlp.")),
    "window": (int, Option(min=1, max=4096, help="64 by default.")),
    "ahead": (int, Option(min=1, max=1024, help="1 by default.")),
    "modes": (int, Option(min=1, max=4096, help="25 by default.")),
    "points": (
        int,
        Option(min=1, max=10**9, help="Also project and reconstruct this many values."),
    ),
    "steps": (int, Option(min=1, max=10**6, help="Of a rollout, also of a model; 80 by default.")),
    "members": (int, Option(min=1, max=4096, help="Of an ensemble, also of a model.")),
}


@option_group("shape", SHAPE)
def bench(
    model: Annotated[
        Path | None, Argument(metavar="[MODEL]", help="As `podleap fit` writes it.")
    ] = None,
    *,
    output: Annotated[Path, Option("--output", "-o", help="For JSON and plots.")] = DEFAULT_OUTPUT,
    sweep: Annotated[
        bool, Option("--sweep", help="Many more shapes, some of several gigabytes.")
    ] = False,
    only: Annotated[
        list[str] | None, Option(metavar="PARTS", help="Some of rollout,fields,calls.")
    ] = None,
    threads: Annotated[int, Option(min=2, max=1024, help="To compare with one.")] = 2,
    seconds: Annotated[
        float, Option(min=0, max=3600, help="For each contender in each job.")
    ] = 0.3,
    device: Annotated[str, Option(help="Also roll out there, such as on cuda.")] = "cpu",
    overwrite: Overwrite = False,
    shape: Given,
) -> None:
    """Time a model, a shape or the paper's, beside other runtimes and the machine's limits."""
    from podleap._core import Error
    from podleap.bench.results import (
        describe_machine,
        disagreeing,
        files_in,
        lines_of,
        write_results,
    )
    from podleap.bench.suites import PARTS, Plan, run_benchmark
    from podleap.bench.timing import machine_limits
    from podleap.model import load
    from podleap.outputs import check_free
    from podleap.parallel import launched_ranks
    from podleap.snapshots.options import words

    if launched_ranks() > 1:
        raise Error("the ranks would disturb each other's timings. Run bench without a launcher.")
    plan = Plan(model, sweep, shape, threads, seconds, device)
    parts = words(only) or plan.usual_parts
    if not set(parts) <= set(allowed := PARTS[:2] if model else PARTS):
        raise BadParameter(f"must be some of {','.join(allowed)}", param_hint="--only")
    if model:
        load(model)
    for path in files_in(output):
        check_free(path, overwrite)
    machine = describe_machine() | machine_limits(seconds)
    say(
        f"One core, with {machine['instruction_set']}: {machine['peak_gflops']:.0f} GFLOP/s at "
        f"peak, and reads of {machine['read_gigabytes_per_second']:.1f} GB/s.",
        "Each line has the median time of a call, and the difference of its result from float64.",
    )
    if "rollout" in parts:
        from podleap.bench.peers import missing_peers

        if missing := missing_peers():
            say(f'Without {" and ".join(missing)}, which the extra "bench" installs.')
    output.mkdir(parents=True, exist_ok=True)
    results = []
    for result in run_benchmark(plan, parts, output):
        results.append(result)
        say(*lines_of(result))
    write_results(output, machine, results)
    say(f"The results are in {output}.")
    for one in results:
        for name in disagreeing(one):
            if name.startswith("podleap"):
                raise Error(f"{name} errs by {one.errors[name]:.0e} in {one.part}: {one.job}.")
