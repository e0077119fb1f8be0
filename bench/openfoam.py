"""100 periods of a wake in OpenFOAM, with and without leaps: python bench/openfoam.py FOLDER

Run it in a shell in which OpenFOAM and the adapter are set up.
"""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "openfoam"))
from foam_case import Case

folder = Path(sys.argv[1])
shedding = Case("wake", folder / "wake").set("enabled false;", endTime=120).run()
for ranks in (1, 2):
    for name, entries in (("plain", "enabled false;"), ("learning", None)):
        case = shedding.continued(folder / f"{name}-{ranks}", ranks).set(entries, endTime=760).run()
        drag, frequency = case.drag_and_frequency()
        errors, after_leaps = case.continuity_errors()
        print(
            f"{name} on {ranks}: {case.steps} steps, {case.seconds:.1f} s, drag {drag:.5f}, "
            f"frequency {frequency:.6f}, continuity error up to {errors.max():.1e}, "
            f"and {after_leaps.max(initial=0):.1e} after a leap",
            flush=True,
        )
