from __future__ import annotations

from podleap.cli.common import (
    Conformation,
    Memory,
    Output,
    Overwrite,
    launched_world,
    say,
    stored_kind,
)
from podleap.cli.data import Sources, open_data, open_run, reads_snapshots
from podleap.cli.option_groups import Given


@reads_snapshots
def export(
    sources: Sources,
    output: Output,
    *,
    conformation: Conformation = False,
    memory: Memory = "1G",
    overwrite: Overwrite = False,
    reading: Given,
) -> None:
    """Write HDF5 and XDMF for ParaView: of snapshots, a hybrid run's folder, a log with its model,
    or a model's mean and modes."""
    from podleap._core import Error
    from podleap.export import products
    from podleap.export.hdf5 import TRUNCATED, Target
    from podleap.model import load_together
    from podleap.snapshots.options import parse_slice
    from podleap.sweep import Sweep

    sweep = Sweep.given(comm := launched_world(), memory)
    target = Target(output, overwrite, conformation, sweep)
    if run := open_run(sources, comm):
        if reading.keys() - {"times"}:
            raise Error("of the options for snapshots, only --times applies to a hybrid run.")
        products.export_run(run, parse_slice(reading.get("times"), "--times"), target)
        say(TRUNCATED)
    elif stored_kind(sources[0]) == "model":
        if sources[1:] or reading:
            raise Error("a model is exported on its own, or with the log of a run that used it.")
        products.export_model(load_together(sources[0], sweep.team), target)
    else:
        with sweep.team.together():
            data = open_data(sources, reading)
        products.export_snapshots(data, target)
    say(f"Wrote {output}. Open {output.with_suffix('.xdmf')} in ParaView.")
