from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Option

from podleap.cli.common import Energy, Memory, Modes, Overwrite, say, say_table, world
from podleap.cli.data import Sources, open_data, reads_snapshots
from podleap.cli.info import describe_notes
from podleap.cli.option_groups import Given

DEFAULT_OUTPUT = Path("podleap-pod")


@reads_snapshots
def pod(
    sources: Sources,
    *,
    output: Annotated[Path, Option("--output", "-o", help="For the page.")] = DEFAULT_OUTPUT,
    modes: Modes = None,
    energy: Energy = None,
    memory: Memory = "1G",
    overwrite: Overwrite = False,
    reading: Given,
) -> None:
    """Show the spectrum and the leading modes of some snapshots, before any fit."""
    from podleap.outputs import check_free, write_json
    from podleap.pages.page import Section, write_page
    from podleap.parallel import Team
    from podleap.pod import compute_pod

    team = Team(comm := world())
    with team.together():
        for name in ("report.html", "pod.json", "figures"):
            check_free(output / name, overwrite)
        data = open_data(sources, reading)
    basis = compute_pod(data, modes, energy=energy, comm=comm, memory=memory, progress=True)
    values, shares, figures = basis.singular_values, basis.energy, {"pod": basis.plot()}
    table = [["mode", "singular value", "cumulative energy"]]
    table += [[str(n + 1), f"{values[n]:.6g}", f"{shares[n]:.2%}"] for n in range(len(values))]
    notes = team.on_root(lambda: describe_notes(data))

    text = "Fields of three axes are cut through the middle of the last."
    sections = [Section("Modes", text, figures=figures), Section("Spectrum", "", table)]
    summary = f"{len(values)} modes hold {shares[-1]:.1%} of the energy of {len(data)} snapshots."
    spectrum = {"singular_values": values, "energy": shares}
    team.on_root(lambda: write_json(output / "pod.json", spectrum))
    write_page(output, f"POD of {data.runs[0].origin}", [summary, *notes], sections, team)
    say_table(table)
    say(*notes, f"The pictures are in {output / 'report.html'}.")
