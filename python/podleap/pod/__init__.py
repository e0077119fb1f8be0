"""Out-of-core, parallel POD."""

from podleap.pod.basis import Basis, compute_pod

__all__ = ["Basis", "compute_pod"]
