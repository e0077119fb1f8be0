"""What a hybrid run leaves, whichever language its solver is written in."""

from podleap.runs.log import read_log
from podleap.runs.results import HybridRun
from podleap.runs.stored import load_run

__all__ = ["HybridRun", "load_run", "read_log"]
