"""Evaluation, figures and pages."""

from podleap.report.evaluation import evaluate
from podleap.report.hybrid import report_run

__all__ = ["evaluate", "report_run"]
