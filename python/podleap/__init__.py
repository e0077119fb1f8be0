"""Let a running MPI flow solver leap ahead with a POD-based forecaster."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from podleap._core import Checkpoint, Coupler, Error, Event, Recorder
    from podleap.driving import SteadyRun, record, run_hybrid, settle
    from podleap.evaluation import evaluate
    from podleap.fields import BlowUp, Carried, Field, Passenger, Polymer
    from podleap.fitting import fit
    from podleap.model import Model, load
    from podleap.pod import compute_pod
    from podleap.results import HybridRun, load_run
    from podleap.results.report import report_run
    from podleap.snapshots import open_snapshots

__all__ = [
    "BlowUp",
    "Carried",
    "Checkpoint",
    "Coupler",
    "Error",
    "Event",
    "Field",
    "HybridRun",
    "Model",
    "Passenger",
    "Polymer",
    "Recorder",
    "SteadyRun",
    "compute_pod",
    "evaluate",
    "fit",
    "load",
    "load_run",
    "open_snapshots",
    "record",
    "report_run",
    "run_hybrid",
    "settle",
]

# Imported on first use, so that a solver pays only for what it calls.
_HOMES = {
    "_core": ("Checkpoint", "Coupler", "Error", "Event", "Recorder"),
    "fields": ("BlowUp", "Carried", "Field", "Passenger", "Polymer"),
    "fitting": ("fit",),
    "driving": ("SteadyRun", "record", "run_hybrid", "settle"),
    "model": ("Model", "load"),
    "pod": ("compute_pod",),
    "evaluation": ("evaluate",),
    "results.report": ("report_run",),
    "results": ("HybridRun", "load_run"),
    "snapshots": ("open_snapshots",),
}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            globals()[name] = getattr(import_module(f"podleap.{home}"), name)
            return globals()[name]
    raise AttributeError(f"module 'podleap' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
