"""Drives a solver that is written in Python: recording, leaping, and learning as it goes."""

from podleap.hybrid.log import read_log
from podleap.hybrid.recording import record
from podleap.hybrid.results import HybridRun
from podleap.hybrid.run import run_hybrid

__all__ = ["HybridRun", "read_log", "record", "run_hybrid"]
