from __future__ import annotations

from podleap.cli.common import Device, Epochs, Output, Overwrite, Recipe, Seed, Window, say, world
from podleap.cli.data import Reader, Sources, reads_snapshots
from podleap.cli.evaluate import (
    CrossStream,
    Homogeneous,
    Probes,
    Slices,
    Steps,
    Streamwise,
    Velocity,
    say_metrics,
)


@reads_snapshots
def study(
    sources: Sources,
    output: Output,
    *,
    window: Window = None,
    recipe: Recipe = "default",
    epochs: Epochs = None,
    seed: Seed = 0,
    device: Device = "cpu",
    steps: Steps = 80,
    velocity: Velocity = None,
    streamwise: Streamwise = None,
    cross_stream: CrossStream = None,
    homogeneous: Homogeneous = None,
    probes: Probes = None,
    slices: Slices = None,
    overwrite: Overwrite = False,
    reader: Reader,
) -> None:
    """Fit and compare the paper's models on one POD. Run it again to resume after a kill."""
    from podleap import report
    from podleap.fitting.pipeline import Training
    from podleap.fitting.study import fit_study
    from podleap.outputs import prepare_folder
    from podleap.parallel import Team

    team = Team(world())
    with team.together():
        data = reader.open(sources)
    # Without --overwrite, models that stand are kept, and only a finished report is in the way.
    earlier = (
        ["report.html", "models/pod-*", "training/*.checkpoint"]
        if overwrite
        else []
        if (output / "models").exists()
        else ["report.html"]
    )
    team.on_root(lambda: prepare_folder(output, overwrite, earlier))
    models = fit_study(
        data, output, Training(recipe, epochs, seed, device, progress=True), window, team, say
    )
    metrics = team.on_root(
        lambda: report.evaluate(
            models,
            data,
            output,
            steps=steps,
            velocity=velocity,
            streamwise=streamwise,
            cross_stream=cross_stream,
            homogeneous=homogeneous or (),
            probes=probes or (),
            slices=slices or (),
            seed=seed,
            overwrite=True,
        )
    )
    say_metrics(metrics, output)
