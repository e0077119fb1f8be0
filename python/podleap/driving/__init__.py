"""Drives a solver that is written in Python: recording, leaping, learning and settling."""

from podleap.driving.recording import record
from podleap.driving.run import run_hybrid
from podleap.driving.settling import SteadyRun, settle

__all__ = ["SteadyRun", "record", "run_hybrid", "settle"]
