"""Readers: any format to `Snapshots.read(times, points)`."""

from podleap.snapshots.base import Snapshots
from podleap.snapshots.sources import open_as_fitted, open_snapshots

__all__ = ["Snapshots", "open_as_fitted", "open_snapshots"]
