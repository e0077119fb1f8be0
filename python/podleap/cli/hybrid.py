from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

from podleap.cli.common import (
    CaseName,
    Engine,
    Output,
    Overwrite,
    Resume,
    Seed,
    say,
    world,
)
from podleap.cli.report import Reference, say_report

JET_END = 6.0


def hybrid(
    case: CaseName,
    model: Annotated[Path | None, Argument(metavar="[MODEL]")] = None,
    *,
    until: Annotated[float, Option(help="The time to run to, from the end of the spin-up.")],
    output: Output,
    learn: Annotated[
        bool,
        Option(
            "--learn", help="Learn a model as it runs, and anew when that is no longer trusted."
        ),
    ] = False,
    learn_snapshots: Annotated[
        int, Option(min=20, help="The most to learn each model from.")
    ] = 1000,
    settings: Annotated[Path | None, Option(help="A JSON file of the Coupler's settings.")] = None,
    changes: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="One of them.")
    ] = None,
    control: Annotated[bool, Option(help="Afterwards, run a plain DNS of equal cost.")] = True,
    reference: Reference = None,
    checkpoint_every: Annotated[int, Option(min=1, help="In snapshots of the solver.")] = 100,
    engine: Engine = "auto",
    seed: Seed = 1,
    overwrite: Overwrite = False,
    resume: Resume = False,
) -> None:
    """Run the reference DNS with leaps, and report its cost and statistics."""
    from podleap.driving import run_hybrid
    from podleap.driving.coupling import couple
    from podleap.driving.stepper import Stepper
    from podleap.jet import Jet, load_case
    from podleap.metrics.jet import JetAxes
    from podleap.outputs import owning, prepare_folder, write_json
    from podleap.parallel import Team
    from podleap.results.report import write_run_report
    from podleap.results.stored import REPORT_FILES, RUN_FILES
    from podleap.snapshots import open_snapshots
    from podleap.sweep import Sweep

    if (model is None and not learn) or not all("=" in change for change in changes or []):
        raise BadParameter("give a model or --learn, and each --set as KEY=VALUE")
    comm, setup = world(), load_case(case)
    team, jet, interval = Team(comm), Jet(setup, comm, seed), setup.time.interval
    chosen: list[Any] = [
        {"seed": seed},
        settings or {},
        dict(change.split("=", 1) for change in changes or []),
    ]
    # A mistake should show before the spin-up, and before anything is overwritten.
    with team.together():
        known = open_snapshots(reference) if reference else None
    couple(Stepper(jet, comm), model, [*chosen, {"interval": interval}], engine)
    with owning(output, team):
        if not resume:
            ours = (*RUN_FILES, *REPORT_FILES, "spun-up")
            team.on_root(lambda: prepare_folder(output, overwrite, ours, keep=model))
        jet.spin_up(output / "spun-up")

    run = run_hybrid(
        jet,
        model,
        until,
        settings=chosen,
        engine=engine,
        learn=learn,
        interval=interval,
        learn_snapshots=learn_snapshots,
        fit_options={"period": setup.period, "seed": seed},
        output=output,
        resume=resume,
        checkpoint_every=checkpoint_every,
        notes=jet.identity,
    )
    if not run.stages:
        say(repr(run))
        return
    plain = None
    if control:
        plain = run_hybrid(
            jet.spin_up(output / "spun-up"),
            run.stages[-1].model,
            run.summary["equal_cost_snapshots"] * interval,
            settings={"leap_snapshots": 0},
            progress=False,
            scratch=output,
        )
    axes = JetAxes(0, 1, (2,) if setup.grid.z_cells > 1 else (), JET_END) if setup.is_jet else None
    summary = write_run_report(output, run, plain, known, axes, Sweep(team))
    team.on_root(lambda: write_json(output / "summary.json", summary))
    say_report(summary, output)
