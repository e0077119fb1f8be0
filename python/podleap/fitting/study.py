"""The paper's comparison of forecasters, on one POD."""

from __future__ import annotations

import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from podleap._core import Error
from podleap.fitting.arguments import Request, Training
from podleap.fitting.pipeline import fit_reduced, reduce_data
from podleap.forecasters.architecture import Architecture
from podleap.model import Model
from podleap.parallel import Team
from podleap.snapshots import Snapshots

FEW_MODES, MANY_MODES = 25, 125
WORKSPACE = ".podleap-training"


@dataclass(frozen=True)
class Entry:
    kind: str
    layers: int
    ahead: int = 1
    modes: int = FEW_MODES

    @property
    def label(self) -> str:
        name = Architecture(self.kind, self.modes, 1, depth=self.layers).name
        return (
            name
            + (f", t = {self.ahead}" if self.ahead > 1 else "")
            + (f", N = {self.modes}" if self.modes != FEW_MODES else "")
        )


ENTRIES = (
    *(Entry("pod-dl", layers) for layers in (1, 3, 5)),
    *(Entry("pod-rdl", layers) for layers in (3, 5, 7)),
    Entry("pod-dl", 1, ahead=5),
    Entry("pod-rdl", 7, ahead=5),
    Entry("pod-dl", 5, modes=MANY_MODES),
    Entry("pod-rdl", 7, modes=MANY_MODES),
)


def fit_study(
    data: Snapshots,
    folder: Path,
    training: Training,
    window: int | None,
    team: Team,
    say: Callable[[str], None],
) -> dict[str, Path]:
    """Collective. Fits what `folder` still lacks, and returns each model's label and path."""
    training.check(data.interval)
    Request(ENTRIES[0].kind, window=window).check()
    reduction = reduce_data(data, team, MANY_MODES, progress=training.progress)
    training = replace(training, workspace=folder / WORKSPACE)
    paths = {}
    for entry in ENTRIES:
        path = paths[entry.label] = (
            folder / "models" / f"{entry.kind}-{entry.layers}-t{entry.ahead}-n{entry.modes}"
        )
        part = reduction.truncated(entry.modes)
        request = Request(entry.kind, entry.layers, window=window, ahead=entry.ahead)
        if team.on_root(path.exists):
            model, values = Model(path), part.basis.singular_values
            record = model.manifest["forecaster"]["training"]
            same = (model.modes, model.window, record["recipe"], record["seed"]) == (
                len(values),
                request.window_for(part.for_forecaster(None).held_out.before()),
                training.recipe,
                training.seed,
            )
            if not (
                same
                and np.allclose(model.singular_values, values, rtol=1e-5)
                and training.epochs in (None, record["epochs"])
            ):
                raise Error(
                    f"{path} is from a study of other data or options. "
                    "Choose another folder, or ask to overwrite it."
                )
            continue
        say(f"Fitting {entry.label}")
        fit_reduced(part, request, training, path, overwrite=False, began=time.perf_counter())
    team.on_root(lambda: shutil.rmtree(folder / WORKSPACE, ignore_errors=True))
    return paths
