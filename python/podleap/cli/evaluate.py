from __future__ import annotations

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

from podleap.cli.common import Output, Overwrite, Seed, say, say_table
from podleap.cli.data import Reader, reads_snapshots

Steps = Annotated[int, Option(min=1, help="How far to forecast.")]
Velocity = Annotated[
    str | None, Option(help="The fields of the velocity, in the order of the axes.")
]
Streamwise = Annotated[int | None, Option(help="A jet's streamwise axis, from 0.")]
CrossStream = Annotated[int | None, Option(help="Its cross-stream axis.")]
Homogeneous = Annotated[list[int] | None, Option(help="An axis to average over.")]
Probes = Annotated[
    list[str] | None, Option("--probe", help="Where to take a spectrum, such as v:3,0.")
]
Slices = Annotated[
    list[str] | None, Option("--slice", help="Where to cut 3-D fields, such as 2=0.5.")
]


def say_metrics(metrics: dict[str, Any], output: Path) -> None:
    from podleap.report.verdict import score_table

    say_table(score_table(metrics["results"]))
    say("", *metrics["verdict"], f"The report is {output / 'report.html'}.")


def _is_model(path: str) -> bool:
    from podleap import _core

    return (
        Path(path, "manifest.json").exists()
        and json.loads(_core.Folder(path).manifest)["kind"] == "model"
    )


@reads_snapshots
def evaluate(
    paths: Annotated[
        list[str],
        Argument(metavar="MODEL... DATA...", help="One or more models, then the snapshots."),
    ],
    output: Output,
    *,
    steps: Steps = 80,
    velocity: Velocity = None,
    streamwise: Streamwise = None,
    cross_stream: CrossStream = None,
    homogeneous: Homogeneous = None,
    probes: Probes = None,
    slices: Slices = None,
    seed: Seed = 0,
    overwrite: Overwrite = False,
    reader: Reader,
) -> None:
    """Compare models with simple baselines, on snapshots that they have not seen."""
    from podleap import report

    models = [paths[0], *filter(_is_model, paths[1:])]
    sources = [path for path in paths if path not in models]
    if not sources:
        raise BadParameter("name the snapshots after the models")
    metrics = report.evaluate(
        models,
        reader.open(sources),
        output,
        steps=steps,
        velocity=velocity,
        streamwise=streamwise,
        cross_stream=cross_stream,
        homogeneous=homogeneous or (),
        probes=probes or (),
        slices=slices or (),
        seed=seed,
        overwrite=overwrite,
    )
    say_metrics(metrics, output)
