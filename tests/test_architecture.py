"""The C++ source depends one way. import-linter checks the same of Python."""

import re
from pathlib import Path

CPP = Path(__file__).parents[1] / "cpp"
# Each row may use only the rows after it.
LAYERS = [
    {"api"},
    {"leap"},
    {"learn"},
    {"rom"},
    {"fields", "forecast", "store"},
    {"mpi", "simd"},
    {"support"},
]


def parts_used(folder):
    source = "".join(path.read_text() for path in folder.glob("*pp"))
    return set(re.findall(r'#include "(\w+)/', source)) - {"podleap", folder.name}


def test_each_part_uses_only_those_below_it():
    for folder in filter(Path.is_dir, (CPP / "src").iterdir()):
        (row,) = (number for number, parts in enumerate(LAYERS) if folder.name in parts)
        assert parts_used(folder) <= set().union(*LAYERS[row + 1 :]), folder.name


def test_only_the_loader_knows_of_a_models_folder():
    knowing = [
        path.name
        for path in (CPP / "src").rglob("*pp")
        if '"library_coefficients"' in path.read_text()
    ]
    assert knowing == ["model_folder.cpp"]


def test_the_jet_and_the_public_headers_see_no_internals():
    assert not parts_used(CPP / "jet") | parts_used(CPP / "include" / "podleap")
