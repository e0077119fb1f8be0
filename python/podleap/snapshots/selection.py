"""Which of a file's fields are used, under which names, and which of them are the polymer."""

from __future__ import annotations

from dataclasses import dataclass

from podleap._core import Error, describe_shapes
from podleap.arrays import Array
from podleap.layout import POLYMER_COMPONENTS
from podleap.snapshots.options import Options, words
from podleap.snapshots.variables import SPACE_NAMES, TIME_NAMES, Container, Variable

TENSOR_ENTRIES = {4: ("00", "01", "11"), 9: ("00", "01", "11", "22", "02", "12")}


@dataclass(frozen=True)
class Selected:
    name: str
    source: str
    group: str
    polymer: str = ""


def field_variables(
    container: Container, times: Array | None, options: Options
) -> dict[str, Variable]:
    """The variables that hold fields, by their shortest unambiguous names."""
    numeric = {path: one for path, one in container.variables.items() if one.is_numeric}
    leaves = [path.rpartition("/")[2] for path in numeric]
    short = {
        path: leaf if leaves.count(leaf) == 1 else path
        for path, leaf in zip(numeric, leaves, strict=True)
    }
    asked = [word.rpartition("=")[2].strip(" /") for word in words(options.fields)]
    polymer = options.polymer_spec[1]
    chosen = {}
    for path, variable in numeric.items():
        wanted = [
            word
            for word in asked + polymer
            for name in (path, short[path])
            if name in (word, word.rpartition("_")[0])
        ]
        name = path if any("/" in word for word in wanted) else short[path]
        is_axis = (
            name.lower() in (*TIME_NAMES, *SPACE_NAMES)
            or name in variable.dims
            or path.startswith("coordinates/")
        )
        one_step = options.lacks_time_axis or (times is not None and len(times) == 1)
        # Beside a series, an array without its time axis is a mesh, a mask or a mean.
        varies = times is None or one_step or len(times) in variable.shape
        large = not variable.is_line or (one_step and max(variable.shape, default=1) > 1)
        if wanted or (not asked and large and varies and not is_axis):
            chosen[name] = variable
    if not chosen:
        held = (
            describe_shapes(shapes)
            if (shapes := {path: one.shape for path, one in numeric.items()})
            else "no array of numbers"
        )
        lacking = f"none of {', '.join(asked)}" if asked else "no field that varies in time"
        raise Error(
            f"{container.origin} has {lacking}. It holds {held}. Name the fields with --fields."
        )
    return chosen


def _matching(word: str, parents: dict[str, str], origin: str) -> list[str]:
    found = [source for source, parent in parents.items() if word.strip(" /") in (source, parent)]
    if not found:
        raise Error(f'{origin} has no field "{word}". It has {", ".join(parents)}.')
    return found


def select(parents: dict[str, str], options: Options, origin: str) -> list[Selected]:
    """`parents` maps each scalar field on offer to the array that it is a component of."""
    _, polymer_words = options.polymer_spec
    tensor = [source for word in polymer_words for source in _matching(word, parents, origin)]
    polymer = tensor
    if len(polymer_words) == 1 and len(tensor) in TENSOR_ENTRIES:
        polymer = [f"{parents[tensor[0]]}_{entry}" for entry in TENSOR_ENTRIES[len(tensor)]]
    if polymer and len(polymer) not in (3, 4, 6):
        raise Error(
            f"--polymer names {len(polymer)} components, but needs xx,xy,yy, then zz, then xz,yz."
        )

    names: dict[str, str] = {}
    for word in words(options.fields) or parents:
        new, _, old = word.rpartition("=") if options.fields else ("", "", word)
        for source in _matching(old, parents, origin):
            names[source] = new.strip() + source.removeprefix(old.strip(" /")) if new else source
    groups = options.groups
    known = {*names.values(), *(parents[source] for source in names)}
    if unknown := groups.keys() - known:
        raise Error(
            f"--group names {', '.join(sorted(unknown))}, but the fields are "
            f"{', '.join(names.values())}."
        )
    plain = [
        Selected(name, source, groups.get(name, groups.get(parents[source], "default")))
        for source, name in names.items()
        if source not in tensor
    ]
    return plain + [
        Selected(f"S{component}", source, "polymer", component)
        for component, source in zip(POLYMER_COMPONENTS, polymer, strict=False)
    ]
