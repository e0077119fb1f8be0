"""`podleap.hybrid.read_log` reads any Coupler's log."""

from podleap.results.log import read_log

__all__ = ["read_log"]
