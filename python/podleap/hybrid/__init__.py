"""Drives a solver that is written in Python: recording, leaping, and learning as it goes."""

from podleap.hybrid.recording import record
from podleap.hybrid.run import run_hybrid
from podleap.runs import HybridRun, read_log

__all__ = ["HybridRun", "read_log", "record", "run_hybrid"]
