"""Which of a file's fields are used, under which names, and which of them are the polymer."""

from __future__ import annotations

import math
from dataclasses import dataclass

from podleap._core import Error, describe_shapes
from podleap.arrays import Array
from podleap.layout import POLYMER_COMPONENTS
from podleap.snapshots.options import Options, words
from podleap.snapshots.variables import SPACE_NAMES, TIME_NAMES, Container, Variable

FLAG_NAMES = (
    "chc",
    "flag",
    "flags",
    "mask",
    "valid",
    "isvalid",
    "status",
    "typevector",
    "vector_type",
)
TENSOR_ENTRIES = {4: (0, 1, 3), 9: (0, 1, 4, 8, 2, 5)}


@dataclass(frozen=True)
class Selected:
    name: str
    source: str
    group: str
    polymer: str = ""


def _is_unasked_field(
    name: str, variable: Variable, largest: Variable, times: Array | None, one_step: bool
) -> bool:
    has_time = any(dim.lower() in TIME_NAMES for dim in variable.dims)
    # A mixture fraction may be called Z, but no mesh has as many axes as a series.
    is_mesh = (
        name.lower() in SPACE_NAMES
        and not has_time
        and (one_step or len(variable.shape) < len(largest.shape))
    )
    if variable.role == "auxiliary" or is_mesh or name in variable.dims:
        return False
    if one_step:
        return max(variable.shape, default=1) > 1
    # Beside a series, an array without its time axis is a mesh, a mask or a mean. One that is a few
    # steps short is a field, and must not vanish.
    unlike = [a for a, b in zip(largest.shape, variable.shape, strict=False) if a != b]
    is_short = (
        times is not None and len(variable.shape) == len(largest.shape) and unlike == [len(times)]
    )
    varies = times is None or has_time or is_short or len(times) in variable.shape
    is_one_step = (
        has_time and variable.dims[0] == "t" and variable.shape[0] == 1 < math.prod(variable.shape)
    )
    return varies and (is_one_step or not variable.is_line)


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
    helpers = [
        options.validity[0],
        *words(options.axes),
        *([options.weights] if isinstance(options.weights, str) else []),
    ]
    one_step = options.lacks_time_axis or (times is not None and len(times) == 1)
    largest = max(numeric.values(), key=lambda one: math.prod(one.shape), default=Variable.of(0))
    chosen = {}
    for path, variable in numeric.items():
        wanted = [
            word
            for word in asked + polymer
            for name in (path, short[path])
            if name == word or (name == word.rpartition("_")[0] and word not in leaves)
        ]
        name = path if any("/" in word for word in wanted) else short[path]
        is_field = (
            name not in helpers
            and not path.startswith("coordinates/")
            and _is_unasked_field(name, variable, largest, times, one_step)
        )
        if is_field and not wanted and (variable.role == "flags" or name.lower() in FLAG_NAMES):
            if not (asked or options.valid):
                raise Error(
                    f'{container.origin}: "{name}" looks like flags, whose meaning differs among '
                    f"programs. Say which points count, as in --valid '{name}>0' or --valid "
                    f"{name}=0, or name the fields with --fields."
                )
        elif wanted or (is_field and not asked):
            if variable.problem:
                raise Error(f'{container.origin}: "{name}" {variable.problem}.')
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
    entries = _matching(polymer_words[0], parents, origin) if tensor else []
    if len(entries) in TENSOR_ENTRIES:
        kept = [entries[n] for n in TENSOR_ENTRIES[len(entries)]]
        polymer = kept + tensor[len(entries) :]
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
