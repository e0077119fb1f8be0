from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

from podleap.cli.common import Memory, Output, Overwrite, launched_world, say, say_table
from podleap.cli.data import open_run
from podleap.cli.evaluate import JET_AXES
from podleap.cli.option_groups import Given, option_group

Reference = Annotated[Path | None, Option(help="A long recording to compare the statistics with.")]


def say_report(summary: dict[str, Any], output: Path) -> None:
    from podleap.results.likeness import likeness_table
    from podleap.results.report import statistics_table
    from podleap.results.run import describe_run

    say(
        *describe_run(summary),
        "",
        f"Differences from the {summary['baseline']}, and sampling errors:",
    )
    say_table(statistics_table(summary))
    if summary["likeness"]:
        say(
            "",
            "The states. The solver would score 0 in the first column, and 1 in the rest:",
        )
        say_table(likeness_table(summary["likeness"]))
    say("", f"The report is {output / 'report.html'}.")


@option_group(
    "axes", JET_AXES | {"jet_end": (float, Option(help="Its last station with a clear width."))}
)
def report(
    sources: Annotated[
        list[str], Argument(metavar="RUN [MODEL]", help="A run's folder, or a log and its model.")
    ],
    output: Output,
    *,
    reference: Reference = None,
    memory: Memory = "1G",
    overwrite: Overwrite = False,
    axes: Given,
) -> None:
    """Report the statistics and decisions of your own solver's hybrid run."""
    from podleap.results.report import report_run

    comm = launched_world()
    if (run := open_run(sources, comm)) is None:
        raise BadParameter(f"{' and '.join(sources)}: found no folder or log of a hybrid run")
    summary = report_run(
        run, output, reference=reference, overwrite=overwrite, comm=comm, memory=memory, **axes
    )
    say_report(summary, output)
