from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

from podleap.cli.common import (
    Memory,
    Output,
    Overwrite,
    Seed,
    launched_world,
    say,
    say_table,
    stored_kind,
)
from podleap.cli.data import open_data, reads_snapshots
from podleap.cli.option_groups import Given, option_group

JET_AXES = {
    "streamwise": (int, Option(help="A jet's streamwise axis, from 0.")),
    "cross_stream": (int, Option(help="Its cross-stream axis.")),
    "homogeneous": (list[int], Option(metavar="AXIS", help="An axis to average over.")),
}
measures_forecasts = option_group(
    "measuring",
    {
        "steps": (int, Option(min=1, help="How far to forecast; 80 by default.")),
        "velocity": (str, Option(help="The fields of the velocity, in the order of the axes.")),
        **JET_AXES,
        "probes": (
            list[str],
            Option("--probe", metavar="TEXT", help="Where to take a spectrum, such as v:3,0."),
        ),
        "slices": (
            list[str],
            Option("--slice", metavar="TEXT", help="Where to cut 3-D fields, such as 2=0.5."),
        ),
    },
)


def say_metrics(metrics: dict[str, Any], output: Path) -> None:
    from podleap.evaluation.verdict import score_table

    say_table(score_table(metrics["results"]))
    say("", *metrics["verdict"], f"The report is {output / 'report.html'}.")


@reads_snapshots
@measures_forecasts
def evaluate(
    paths: Annotated[
        list[str],
        Argument(metavar="MODEL... DATA...", help="One or more models, then the snapshots."),
    ],
    output: Output,
    *,
    seed: Seed = 0,
    memory: Memory = "1G",
    overwrite: Overwrite = False,
    measuring: Given,
    reading: Given,
) -> None:
    """Compare models with simple baselines, on snapshots that they have not seen."""
    from podleap import evaluation
    from podleap.model import Model
    from podleap.parallel import Team

    models = [paths[0], *(path for path in paths[1:] if stored_kind(path) == "model")]
    sources = [path for path in paths if path not in models]
    if not sources:
        raise BadParameter("name the snapshots after the models")
    with Team(comm := launched_world()).together():
        data = open_data(sources, reading, Model(models[0]))
    metrics = evaluation.evaluate(
        models,
        data,
        output,
        **measuring,
        seed=seed,
        overwrite=overwrite,
        comm=comm,
        memory=memory,
    )
    say_metrics(metrics, output)
