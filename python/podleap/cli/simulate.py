from __future__ import annotations

import time
from typing import Annotated

from typer import Option

from podleap.cli.common import CaseName, Output, Overwrite, Resume, Seed, say, world


def simulate(
    case: CaseName,
    output: Output,
    snapshots: Annotated[int, Option(min=1, help="How many to record, after the spin-up.")] = 3000,
    seed: Seed = 0,
    overwrite: Overwrite = False,
    resume: Resume = False,
) -> None:
    """Run the reference DNS, and record its snapshots."""
    from podleap.driving import record
    from podleap.jet import Jet, load_case

    began, comm, setup = time.perf_counter(), world(), load_case(case)
    jet = Jet(setup, comm, seed)
    record(
        jet,
        output,
        interval=setup.time.interval,
        snapshots=snapshots,
        start=0.0 if setup.time.spin_up else None,
        dtype=setup.time.precision,
        overwrite=overwrite,
        checkpoint=f"{output.resolve()}.checkpoint",
        resume=resume,
        notes=jet.identity,
    )
    say(f"Recorded {snapshots} snapshots in {output}, in {time.perf_counter() - began:.1f} s.")
