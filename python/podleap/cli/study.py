from __future__ import annotations

from podleap.cli.common import Device, Epochs, Output, Overwrite, Recipe, Seed, Window, say, world
from podleap.cli.data import Sources, open_data, reads_snapshots
from podleap.cli.evaluate import measures_forecasts, say_metrics
from podleap.cli.option_groups import Given


@reads_snapshots
@measures_forecasts
def study(
    sources: Sources,
    output: Output,
    *,
    window: Window = None,
    recipe: Recipe = "default",
    epochs: Epochs = None,
    seed: Seed = 0,
    device: Device = "cpu",
    overwrite: Overwrite = False,
    measuring: Given,
    reading: Given,
) -> None:
    """Fit and compare the paper's models on one POD. Run it again to resume after a kill."""
    from podleap import evaluation
    from podleap.evaluation.pipeline import RESULTS
    from podleap.fitting.arguments import Training
    from podleap.fitting.study import WORKSPACE, fit_study
    from podleap.outputs import check_free, prepare_folder
    from podleap.parallel import Team

    team = Team(world())
    with team.together():
        data = open_data(sources, reading)

    def make_room() -> None:
        if overwrite:
            prepare_folder(output, overwrite, ["report.html", "models/pod-*", f"{WORKSPACE}/*"])
        elif not any(output.glob("models/pod-*")):  # Otherwise it goes on with those.
            for name in RESULTS:
                check_free(output / name, overwrite)

    team.on_root(make_room)
    models = fit_study(
        data, output, Training(recipe, epochs, seed, device, progress=True), window, team, say
    )
    metrics = evaluation.evaluate(
        models, data, output, **measuring, seed=seed, overwrite=True, comm=team.comm
    )
    say_metrics(metrics, output)
