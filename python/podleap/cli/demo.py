from __future__ import annotations

import time
from pathlib import Path
from typing import Annotated

from typer import Option

from podleap.cli.common import Overwrite, say, world
from podleap.cli.fit import fit
from podleap.cli.hybrid import hybrid
from podleap.cli.simulate import simulate

CASE = "jet2d"


def demo(
    output: Annotated[Path, Option("--output", "-o", help="Where the results go.")] = Path("demo"),
    snapshots: Annotated[
        int, Option(min=40, help="How many to train on. The runs are a third longer.")
    ] = 3000,
    overwrite: Overwrite = False,
) -> None:
    """Simulate a chaotic jet, fit a model, and run with leaps beside plain DNS."""
    from podleap.jet import load_case

    began, length = time.perf_counter(), snapshots * 4 // 3
    say(f"1/4  Simulating the chaotic jet on {world().size} rank(s), to train on.")
    simulate(CASE, output / "recording", snapshots, overwrite=overwrite)
    say("", "2/4  Fitting.")
    fit(sources=[str(output / "recording")], output=output / "model", overwrite=overwrite)
    say("", "3/4  Simulating an independent reference.")
    simulate(CASE, output / "reference", length, seed=2, overwrite=overwrite)
    say("", "4/4  Running with leaps, then without for the same wall time.")
    until = length * load_case(CASE).time.interval
    hybrid(
        CASE,
        output / "model",
        until=until,
        output=output / "hybrid",
        reference=output / "reference",
        overwrite=overwrite,
    )
    say(
        f"The picture is {output / 'hybrid' / 'figures' / 'overview.png'}. "
        f"The demo took {time.perf_counter() - began:.0f} s."
    )
