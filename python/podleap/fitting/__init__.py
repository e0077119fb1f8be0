"""From snapshots to a model: POD, training, selection and calibration."""

from podleap.fitting.pipeline import fit

__all__ = ["fit"]
