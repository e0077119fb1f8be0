"""Evaluation, figures and pages."""

from podleap.report.evaluation import evaluate

__all__ = ["evaluate"]
