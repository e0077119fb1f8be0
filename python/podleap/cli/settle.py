from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Option

from podleap.cli.common import CaseName, Overwrite, Resume, Seed, say, world

# Round-off in float32 hides a smaller distance.
FINEST_IN_FLOAT32 = 1e-3


def settle(
    case: CaseName,
    *,
    output: Annotated[
        Path | None, Option("--output", "-o", help="For the last state, as a recording.")
    ] = None,
    tolerance: Annotated[float, Option(help="The distance allowed, relative to the state.")] = 1e-6,
    until: Annotated[
        float | None, Option(help="When to give up; by default, after 2000 intervals.")
    ] = None,
    start_from: Annotated[
        Path | None, Option("--from", help="The output of an earlier run, in place of rest.")
    ] = None,
    seed: Seed = 0,
    overwrite: Overwrite = False,
    resume: Resume = False,
) -> None:
    """Take the reference DNS to its steady state, with no model and no recording."""
    from podleap import _core, driving
    from podleap.driving.overwriting import restore
    from podleap.driving.stepper import Stepper
    from podleap.jet import Jet, load_case

    comm, setup = world(), load_case(case)
    precision = {"precision": "float64"} if tolerance < FINEST_IN_FLOAT32 else {}
    jet = Jet(setup.changed(time={"spin_up": 0} | precision), comm, seed)
    stepper, interval = Stepper(jet, comm), setup.time.interval
    if start_from:
        restore(stepper, _core.Checkpoint(f"{start_from.resolve()}.checkpoint", comm))
        stepper.jump_to(0.0)
    recorder = output and _core.Recorder(
        output,
        comm,
        interval=interval,
        dtype=jet.case.time.precision,
        overwrite=overwrite or resume,
    )
    run = driving.settle(
        jet,
        interval,
        tolerance,
        2000 * interval if until is None else until,
        checkpoint=output and f"{output.resolve()}.checkpoint",
        overwrite=overwrite,
        resume=resume,
        notes=jet.identity,
    )
    say(repr(run))
    if recorder:
        stepper.show_coordinates(recorder)
        stepper.show_fields(recorder)
        recorder.record(run.time)
        say(f"The last state is in {output}.")
