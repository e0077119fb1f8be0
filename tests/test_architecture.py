"""The C++ source depends one way. import-linter checks the same of Python."""

import re
from pathlib import Path

CPP = Path(__file__).parents[1] / "cpp"
MAY_USE = {
    "parallel": set(),
    "simd": set(),
    "store": {"parallel"},
    "state": {"parallel", "simd"},
    "forecast": {"parallel", "simd"},
    "basis": {"parallel", "simd", "state", "store"},
    "coupling": {"parallel", "simd", "state", "store", "basis", "forecast"},
}


def parts_used(folder):
    source = "".join(path.read_text() for path in folder.glob("*pp"))
    return set(re.findall(r'#include "(\w+)/', source)) - {"podleap", folder.name}


def test_each_part_uses_only_those_below_it():
    for folder in filter(Path.is_dir, (CPP / "src").iterdir()):
        assert parts_used(folder) <= MAY_USE[folder.name], folder.name


def test_the_jet_and_the_public_headers_see_no_internals():
    assert not parts_used(CPP / "jet") | parts_used(CPP / "include" / "podleap")
