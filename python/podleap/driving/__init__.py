"""Drives a solver that is written in Python: recording, leaping, and learning as it goes."""

from podleap.driving.recording import record
from podleap.driving.run import run_hybrid

__all__ = ["record", "run_hybrid"]
