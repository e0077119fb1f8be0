"""The reference DNS: a viscoelastic planar jet."""

from podleap.jet.case import Case, load_case
from podleap.jet.solver import Jet

__all__ = ["Case", "Jet", "load_case"]
