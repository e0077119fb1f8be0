from __future__ import annotations

import shutil
from pathlib import Path
from typing import Annotated

from typer import BadParameter, Option

from podleap.cli.common import (
    Device,
    Energy,
    Epochs,
    Memory,
    Modes,
    Output,
    Overwrite,
    Recipe,
    Seed,
    Window,
    say,
    world,
)
from podleap.cli.data import Sources, open_data, reads_snapshots
from podleap.cli.info import describe_model, describe_notes
from podleap.cli.option_groups import Given


@reads_snapshots
def fit(
    sources: Sources,
    output: Output,
    *,
    modes: Modes = None,
    energy: Energy = None,
    forecaster: Annotated[
        str, Option(help="auto, linear, linear-mlp, pod-dl, pod-rdl, or a TorchScript file.")
    ] = "auto",
    layers: Annotated[int | None, Option(help="The depth of pod-dl or pod-rdl.")] = None,
    width: Annotated[int | None, Option(help="The width of the hidden layers.")] = None,
    window: Window = None,
    ahead: Annotated[int, Option(help="How many snapshots it predicts at once.")] = 1,
    period: Annotated[
        float | None, Option(help="Of a periodic forcing, whose phase it gets.")
    ] = None,
    tolerance: Annotated[
        float, Option(help="The field error that a leap along the trajectory may make.")
    ] = 0.05,
    split: Annotated[
        str, Option(help="The shares for training, validation and test.")
    ] = "0.7,0.1,0.2",
    recipe: Recipe = "default",
    epochs: Epochs = None,
    seed: Seed = 0,
    device: Device = "cpu",
    memory: Memory = "1G",
    precision: Annotated[str, Option(help="Of the stored modes: float32 or float64.")] = "float32",
    overwrite: Overwrite = False,
    reading: Given,
) -> None:
    """Take the POD, train a forecaster, and calibrate it. Run it again to resume after a kill."""
    from podleap import fitting
    from podleap.fitting.refitting import as_model
    from podleap.parallel import Team
    from podleap.snapshots import Snapshots

    try:
        shares = [float(share) for share in split.split(",")]
    except ValueError:
        raise BadParameter(
            "must be three numbers, such as 0.7,0.1,0.2", param_hint="--split"
        ) from None
    comm = world()
    team, workspace = Team(comm), Path(f"{output.resolve()}.podleap-training")
    with team.together():
        data = (not reading and as_model(sources)) or open_data(sources, reading)
    model = fitting.fit(
        data,
        modes,
        forecaster,
        energy=energy,
        layers=layers,
        width=width,
        window=window,
        ahead=ahead,
        period=period,
        tolerance=tolerance,
        split=shares,
        recipe=recipe,
        epochs=epochs,
        seed=seed,
        device=device,
        memory=memory,
        dtype=precision,
        output=output,
        overwrite=overwrite,
        workspace=workspace,
        comm=comm,
    )
    team.on_root(lambda: shutil.rmtree(workspace, ignore_errors=True))
    notes = team.on_root(lambda: describe_notes(data) if isinstance(data, Snapshots) else [])
    say(*describe_model(model), *notes)
