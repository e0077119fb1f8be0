"""What a hybrid run leaves, whichever language its solver is written in."""

from podleap.results.run import HybridRun
from podleap.results.stored import load_run

__all__ = ["HybridRun", "load_run"]
