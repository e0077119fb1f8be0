from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import BadParameter, Option


def config(
    cmake_dir: Annotated[bool, Option("--cmake-dir", help="For -Dpodleap_DIR.")] = False,
    pkg_config_dir: Annotated[
        bool, Option("--pkg-config-dir", help="For PKG_CONFIG_PATH.")
    ] = False,
    fortran_source: Annotated[
        bool, Option("--fortran-source", help="The module to compile with a host.")
    ] = False,
) -> None:
    """Print where a C++, C or Fortran build finds podleap."""
    from podleap import _core

    places = {
        "lib/cmake/podleap": cmake_dir,
        "lib/pkgconfig": pkg_config_dir,
        "include/podleap/podleap.f90": fortran_source,
    }
    if not any(places.values()):
        raise BadParameter("give --cmake-dir, --pkg-config-dir or --fortran-source")
    print(
        *(Path(_core.__file__).parent / place for place, wanted in places.items() if wanted),
        sep="\n",
    )
