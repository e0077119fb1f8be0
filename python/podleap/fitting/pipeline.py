"""`fit`, in two halves, so that a study can train many forecasters on one POD."""

from __future__ import annotations

import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from podleap import _core
from podleap._core import Error
from podleap.fitting.arguments import Request, Training
from podleap.fitting.forecasting import fit_forecaster
from podleap.fitting.reduction import Reduction, reduce_snapshots
from podleap.fitting.refitting import as_model, refit
from podleap.fitting.split import DEFAULT_SPLIT, split_in_time
from podleap.fitting.storing import store_model
from podleap.model import Model
from podleap.outputs import PathLike
from podleap.parallel import Team
from podleap.pod.basis import decompose
from podleap.pod.slab import Slab
from podleap.snapshots import Snapshots, open_snapshots
from podleap.sweep import DEFAULT_MEMORY, parse_bytes

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm


def reduce_data(
    data: Snapshots,
    team: Team,
    modes: int | None,
    *,
    energy: float | None = None,
    split: Sequence[float] = DEFAULT_SPLIT,
    memory: int | str = DEFAULT_MEMORY,
    dtype: str = "float32",
    progress: bool = False,
) -> Reduction:
    spans = split_in_time(data.spans, split)
    basis = decompose(
        Slab(data, team, parse_bytes(memory)), spans.train_rows, modes, energy, dtype, progress
    )
    return reduce_snapshots(basis, spans)


def fit_reduced(
    reduction: Reduction,
    request: Request,
    training: Training,
    output: PathLike,
    overwrite: bool,
    began: float,
) -> None:
    slab, coefficients = reduction.basis.slab, reduction.for_forecaster(training.period)
    forecaster, sections = fit_forecaster(coefficients, request, training, slab.team)
    cost = {"snapshots": len(slab.data), "fit_seconds": round(time.perf_counter() - began, 2)}
    store_model(output, overwrite, reduction, forecaster, sections | {"cost": cost})


def fit(
    data: Any,
    modes: int | None = None,
    forecaster: Any = "auto",
    *,
    energy: float | None = None,
    layers: int | None = None,
    width: int | None = None,
    window: int | None = None,
    ahead: int = 1,
    period: float | None = None,
    tolerance: float = 0.05,
    split: Sequence[float] = DEFAULT_SPLIT,
    recipe: str = "default",
    epochs: int | None = None,
    seed: int = 0,
    device: str = "cpu",
    memory: int | str = DEFAULT_MEMORY,
    dtype: str = "float32",
    output: PathLike | None = None,
    overwrite: bool = False,
    workspace: PathLike | None = None,
    comm: Intracomm | None = None,
    progress: bool = True,
) -> Model:
    """Take the POD, train a forecaster, and calibrate it. Collective if `comm` is given.

    Parameters
    ----------
    data, modes, energy, memory, dtype
        As for `compute_pod`, which here sees the training span only. `data` may also be a model,
        such as one that a Coupler has learnt: then only the forecaster is fitted anew.
    forecaster
        "auto", "linear", "linear-mlp", "pod-dl" or "pod-rdl"; a `torch.nn.Module`, of which a copy
        is trained on standardised coefficients; or a ready file, of TorchScript or from
        `torch.export` (.pt2). Either of the last
        two maps (batch, window, modes) to (batch, ahead, modes).
    layers, width, window, ahead
        The paper's L, H, T and t.
    period
        Of a periodic forcing, whose phase the forecaster then gets as two more channels.
    tolerance
        The field error, over the RMS of the fluctuations, that the aim "trajectory" allows.
    split
        The shares of each run for training, validation and test. No fit reads the last.
    recipe
        "default", or "authors" for that of the paper. `epochs` replaces its length.
    output
        Where the model is written. Without it the model lives in a temporary folder, which all
        ranks must see, until it is saved.
    workspace
        A folder for the state of training, from which a fit that was killed resumes.
    """
    began, team = time.perf_counter(), Team(comm)
    request = Request(forecaster, layers, width, window, ahead)
    training = Training(recipe, epochs, seed, device, period, tolerance, workspace, progress)
    temporary = None
    with team.together():
        source = as_model(data) or open_snapshots(data)
        request.check()
        training.check(source.interval)
        if isinstance(source, Model) and (modes, energy, tuple(split), dtype) != (
            None,
            None,
            DEFAULT_SPLIT,
            "float32",
        ):
            raise Error(
                f"model {source.path} keeps its modes and its split. Leave those options out."
            )
        if team.is_root and output is not None:
            _core.check_target(output, overwrite)
        elif team.is_root:
            temporary = tempfile.TemporaryDirectory(prefix="podleap-")
    path = (
        output
        if output is not None
        else team.on_root(lambda: Path(temporary.name if temporary else "", "model"))
    )

    if isinstance(source, Model):
        refit(source, request, training, team, path, overwrite)
    else:
        reduction = reduce_data(
            source,
            team,
            modes,
            energy=energy,
            split=split,
            memory=memory,
            dtype=dtype,
            progress=progress,
        )
        fit_reduced(reduction, request, training, path, overwrite, began)
    with team.together():
        return Model(path, keep=temporary)


def check_refit_options(options: Mapping[str, Any], interval: float) -> None:
    """Raises now what `fit` would raise about these keywords once there is a learnt model."""
    known = {one.name for kind in (Request, Training) for one in fields(kind)}
    if unknown := options.keys() - known:
        raise Error(
            f"fit has no option {', '.join(sorted(unknown))} for a learnt model. It has modes, "
            f"{', '.join(sorted(known))}."
        )
    request, training = (
        {one.name: options[one.name] for one in fields(kind) if one.name in options}
        for kind in (Request, Training)
    )
    Request(**request).check()
    Training(**training).check(interval)
