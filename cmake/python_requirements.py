"""The requirements that depend on the site, for building and for running alike.

PODLEAP_MPI=system       build against the MPI that CMake finds, not the mpich wheel
PODLEAP_TORCH=installed  build against the torch that is there (with --no-build-isolation)
PODLEAP_TORCH=none       leave torch out: built-in models run, but only linear ones can be fitted
"""

import os
import tomllib
from importlib.metadata import version
from pathlib import Path
from typing import Any

# One release for both, since LibTorch's C++ ABI follows it.
TORCH = "2.13.0"


def _requirements() -> list[str]:
    mpi, torch = os.environ.get("PODLEAP_MPI", ""), os.environ.get("PODLEAP_TORCH", "")
    if mpi not in ("", "system") or torch not in ("", "installed", "none"):
        raise SystemExit(__doc__)
    needed = [] if mpi else ["mpich>=4.3"]
    if torch != "none":
        needed.append(f"torch=={version('torch') if torch else TORCH}")
    return needed


def get_requires_for_dynamic_metadata(_settings: Any) -> list[str]:
    return _requirements()


def dynamic_metadata(_settings: Any, _project: Any) -> dict[str, list[str]]:
    return {"dependencies": _requirements()}


def dynamic_wheel(_settings: Any) -> dict[str, bool]:
    return {"dependencies": True}


if __name__ == "__main__":  # For the Makefile, which builds without isolation.
    project = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))
    print(*project["build-system"]["requires"], *_requirements(), sep="\n")
