"""Models against their baselines, on snapshots that they have not seen."""

from podleap.evaluation.pipeline import evaluate

__all__ = ["evaluate"]
