from __future__ import annotations

import json
from typing import TYPE_CHECKING, Annotated

from typer import Option

from podleap.cli.common import say, stored_kind
from podleap.cli.data import Sources, open_data, open_run, reads_snapshots
from podleap.cli.option_groups import Given

if TYPE_CHECKING:
    from podleap.layout import Layout
    from podleap.model import Model
    from podleap.snapshots import Snapshots


def _describe_fields(layout: Layout) -> list[str]:
    return [
        f"  field {name}: {' x '.join(map(str, field.shape))}, group {field.group}"
        + "".join(
            f", {axis} {line[0]:.4g} to {line[-1]:.4g}"
            for axis, line in zip(field.axis_names, field.coordinates, strict=False)
        )
        + (
            ", on a mesh"
            if field.mesh and field.mesh.cells
            else ", at points"
            if field.mesh
            else ""
        )
        for name, field in layout.items()
    ]


def describe_model(model: Model) -> list[str]:
    from podleap._core import LONGEST_LEAP

    calibration, interval = model.manifest["calibration"], model.interval

    def aim(name: str) -> str:
        snapshots = calibration[f"{name}_snapshots"]
        if snapshots and name == "statistics":
            snapshots = LONGEST_LEAP
        return f"up to {snapshots} snapshots" if snapshots else "not met"

    return [
        f"Model {model.path}: {model.ability}",
        *_describe_fields(model.layout),
        f"  {model.modes} modes hold {model.energy[-1]:.2%} of the training energy",
        f"  forecaster {model.name}: window {model.window}, {model.ahead} ahead"
        + (f", interval {interval:g}" if interval else "")
        + (f", forced with the period {model.period:g}" if model.period else ""),
        f"  {model.manifest['selection']['reason']}",
        f"  aim trajectory, within {calibration['tolerance']:.3g} of the fluctuation: "
        f"{aim('trajectory')}",
        f"  aim statistics: {aim('statistics')}"
        + ("" if calibration["stationary"] else ", since the flow is not stationary"),
    ]


def describe_notes(data: Snapshots) -> list[str]:
    return [
        f"  {note}" for note in dict.fromkeys(note for run in data.runs for note in run.notes())
    ]


def _describe_snapshots(data: Snapshots) -> list[str]:
    import numpy as np

    lines = [
        f"{len(data)} snapshots, "
        + (f"interval {data.interval:g}" if data.interval else "without times")
        + f", {data.read([0], slice(0, 1)).dtype}"
    ]
    lines += [
        f"  run {run.origin}: {len(run.times)} snapshots, {run.times[0]:g} to {run.times[-1]:g}"
        for run in data.runs
    ]
    for line, field in zip(_describe_fields(data.layout), data.layout.values(), strict=True):
        weights = data.weights(field.points)
        masked = int(np.sum(weights == 0))
        weighted = masked < field.size and np.ptp(weights[weights > 0]) > 0
        lines.append(
            line
            + (", weighted" if weighted else "")
            + (f", {masked} points masked" if masked else "")
        )
    return lines + describe_notes(data)


@reads_snapshots
def info(
    sources: Sources,
    *,
    verify: Annotated[bool, Option("--verify", help="Read every value, and check it.")] = False,
    reading: Given,
) -> None:
    """Say what a model, a checkpoint, a hybrid run or some snapshots hold."""
    from podleap import _core
    from podleap.layout import Layout
    from podleap.model import Model

    kind = stored_kind(sources[0]) if len(sources) == 1 else None
    if run := open_run(sources):
        say(repr(run))
        return
    if kind == "model":
        say(*describe_model(Model(sources[0])))
    elif kind == "checkpoint":
        checkpoint = _core.CheckpointContents(sources[0])
        coupler = ", with a Coupler" if checkpoint.has_coupler else ""
        layout = Layout.from_manifest(json.loads(checkpoint.layout))
        say(f"Checkpoint at t = {checkpoint.time:g}{coupler}", *_describe_fields(layout))
    else:
        data = open_data(sources, reading)
        say(*_describe_snapshots(data))
        for row in range(len(data) if verify and not kind else 0):
            data.read([row])
    if verify:
        if kind:
            _core.Folder(sources[0]).verify()
        say("Every value is sound.")
