from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from podleap.cli.common import Conformation, Engine, Memory, Output, Overwrite, launched_world, say
from podleap.cli.data import Sources, open_data, reads_snapshots
from podleap.cli.option_groups import Given


@reads_snapshots
def forecast(
    model: Annotated[Path, Argument(metavar="MODEL")],
    sources: Sources,
    output: Output,
    *,
    steps: Annotated[int, Option(min=1, help="How many snapshots to forecast.")] = 80,
    seed: Annotated[int | None, Option(min=0, help="Lets the recording guide the rollout.")] = None,
    members: Annotated[
        int, Option(min=1, help="An ensemble of guided rollouts. The fields are its mean.")
    ] = 1,
    engine: Engine = "auto",
    conformation: Conformation = False,
    memory: Memory = "1G",
    overwrite: Overwrite = False,
    reading: Given,
) -> None:
    """Continue the snapshots past their end, into HDF5 and XDMF. --times :N ends them sooner."""
    from podleap.export.hdf5 import TRUNCATED, Target
    from podleap.export.products import export_forecast
    from podleap.model import load_together
    from podleap.sweep import Sweep

    sweep = Sweep.given(launched_world(), memory)
    target = Target(output, overwrite, conformation, sweep)
    opened = load_together(model, sweep.team, engine)
    with sweep.team.together():
        data = open_data(sources, reading, opened)
    export_forecast(opened, data, target, steps, seed, members)
    say(f"Wrote {steps} snapshots to {output}.", TRUNCATED)
