"""The `podleap` command. Each command imports what it needs only when it runs."""

from __future__ import annotations

import sys
import traceback

import typer

from podleap.cli import (
    bench,
    common,
    config,
    demo,
    evaluate,
    export,
    fit,
    forecast,
    hybrid,
    info,
    pod,
    report,
    settle,
    simulate,
    study,
)

app = typer.Typer(
    help="Let a running MPI flow solver leap ahead with a POD-based forecaster.",
    callback=common.check_launcher,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    demo.demo,
    settle.settle,
    simulate.simulate,
    pod.pod,
    fit.fit,
    forecast.forecast,
    evaluate.evaluate,
    study.study,
    hybrid.hybrid,
    report.report,
    export.export,
    info.info,
    bench.bench,
    config.config,
):
    app.command()(command)


def main() -> None:
    try:
        app(prog_name="podleap")
    except Exception as failure:
        from podleap._core import Error

        comm = common.running_world()
        everywhere = isinstance(failure, Error)
        if not isinstance(failure, Error | OSError | MemoryError):
            traceback.print_exc()
        elif not (everywhere and comm and comm.rank > 0):
            print(f"podleap: error: {failure}", file=sys.stderr, flush=True)
        if comm and comm.size > 1 and not everywhere:
            comm.Abort(1)  # The other ranks know nothing of it, and would wait for good.
        sys.exit(1)
