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
    say_table,
    world,
)

JET_END = 6.0
EXTRA_RESULTS = ("report.html", "figures", "statistics.h5", "spun-up")


def hybrid(
    case: CaseName,
    model: Annotated[Path | None, Argument(metavar="[MODEL]")] = None,
    *,
    until: Annotated[float, Option(help="The time to run to, from the end of the spin-up.")],
    output: Output,
    learn: Annotated[
        bool,
        Option("--learn", help="Fit a model as it runs, and anew when that is no longer trusted."),
    ] = False,
    learn_snapshots: Annotated[
        int, Option(min=20, help="How many to record for each model.")
    ] = 1000,
    settings: Annotated[Path | None, Option(help="A JSON file of the Coupler's settings.")] = None,
    changes: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="One of them.")
    ] = None,
    control: Annotated[bool, Option(help="Afterwards, run a plain DNS of equal cost.")] = True,
    reference: Annotated[
        Path | None, Option(help="A long recording to compare the statistics with.")
    ] = None,
    checkpoint_every: Annotated[int, Option(min=1, help="In snapshots of the solver.")] = 100,
    engine: Engine = "auto",
    seed: Seed = 1,
    overwrite: Overwrite = False,
    resume: Resume = False,
) -> None:
    """Run the reference DNS with leaps, and report its cost and statistics."""
    from podleap import _core
    from podleap.fields import bind_all
    from podleap.hybrid import run_hybrid
    from podleap.hybrid.comparison import compare, equal_cost_snapshots, moments_of
    from podleap.hybrid.driver import couple
    from podleap.hybrid.host import Host
    from podleap.hybrid.run import RESULTS
    from podleap.jet import Jet, load_case
    from podleap.metrics.jet import JetAxes
    from podleap.outputs import prepare_folder
    from podleap.parallel import Team
    from podleap.report.hybrid import describe_run, statistics_table, write_hybrid_report
    from podleap.snapshots import open_snapshots

    if (model is None and not learn) or not all("=" in change for change in changes or []):
        raise BadParameter("give a model or --learn, and each --set as KEY=VALUE")
    comm, setup = world(), load_case(case)
    team, jet = Team(comm), Jet(setup, comm, seed)
    chosen: list[Any] = [
        {"seed": seed},
        settings or {},
        dict(change.split("=", 1) for change in changes or []),
    ]
    with team.together():
        known = open_snapshots(reference) if reference else None
    if model:  # A mistake should show before the spin-up, and before anything is overwritten.
        couple(Host(jet, comm), model, chosen, engine)
    if not resume:
        team.on_root(lambda: prepare_folder(output, overwrite, RESULTS + EXTRA_RESULTS, keep=model))

    spun_up = _core.Checkpoint(output / "spun-up", comm)
    bind_all(spun_up, jet.fields())
    if not spun_up.exists:
        jet.run_until(0)
        spun_up.save(0, notes=jet.identity)
    if spun_up.notes != jet.identity:
        raise _core.Error(
            f"{output} belongs to another case or seed, so this run cannot resume from it."
        )

    def rewound() -> Jet:
        jet.time = spun_up.restore()
        jet.restart()
        return jet

    run = run_hybrid(
        rewound(),
        model,
        until,
        settings=chosen,
        engine=engine,
        learn=learn,
        interval=setup.time.interval,
        learn_snapshots=learn_snapshots,
        fit_options={"period": setup.period, "seed": seed},
        output=output,
        resume=resume,
        checkpoint_every=checkpoint_every,
        notes=jet.identity,
    )
    last = run.stages[-1].model
    end = equal_cost_snapshots(run) * setup.time.interval
    plain = (
        run_hybrid(
            rewound(), last, end, settings={"leap_snapshots": 0}, progress=False, scratch=output
        )
        if control
        else None
    )

    def report() -> None:
        axes = JetAxes(0, 1, (2,) if setup.grid.z_cells > 1 else ()) if setup.is_jet else None
        comparison = compare(
            run, plain, (moments_of(known), known.layout) if known else None, axes, JET_END
        )
        summary = run.summary | {"baseline": comparison.baseline, "statistics": comparison.table}
        summary["equal_cost_seconds"] = plain.summary["wall_seconds"] if plain else None
        log = run.stages[-1].log
        write_hybrid_report(
            output,
            summary,
            comparison.statistics,
            comparison.moments,
            (log.times, log.coefficients, log.rom),
        )
        say(
            *describe_run(summary),
            "",
            f"Differences from the {comparison.baseline}, and sampling errors:",
        )
        say_table(statistics_table(summary))
        say("", f"The report is {output / 'report.html'}.")

    team.on_root(report)
