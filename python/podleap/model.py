"""A fitted model."""

from __future__ import annotations

import json
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from podleap import _core
from podleap._core import Error
from podleap.arrays import Array, Matrix
from podleap.layout import FieldLayout, Layout
from podleap.outputs import PathLike
from podleap.parallel import Team
from podleap.sweep import Sweep

if TYPE_CHECKING:
    from matplotlib.figure import Figure


STRETCHED = ("modes", "mean", "weights", "variance", "residual_variance", "mask")


class Model:
    """Projects, rolls out and reconstructs whole fields on one process.

    It stands for its folder wherever a path is taken, as in `Coupler(model, comm)`.
    """

    def __init__(self, path: PathLike, engine: str = "auto", keep: object = None) -> None:
        self._folder = _core.Folder(path)
        self._folder.expect_kind("model")
        # Once read, they stay what was verified, also if a fit replaces them.
        for name in STRETCHED:
            self._folder.keep_open(name)
        self._engine, self._is_verified = engine, False
        self._keep = path, keep  # Either may own a temporary folder.
        self.path = Path(self._folder.path)
        self.manifest: dict[str, Any] = json.loads(self._folder.manifest)
        self.layout = Layout.from_manifest(self.manifest, self._folder)
        section = self.manifest["forecaster"]
        self.name: str = section["name"]
        self.modes: int = section["modes"]
        self.window: int = section["window"]
        self.ahead: int = section["ahead"]
        self.period: float | None = (section["forcing"] or {}).get("period")
        self.interval: float | None = self.manifest["interval"]
        self.reading: dict[str, Any] = self.manifest.get("reading", {})
        self.basis = self._folder.fingerprint("modes")
        self.dtype = np.dtype(self.manifest["arrays"]["modes"]["dtype"])

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        return (
            f"<podleap.Model: {self.name}, {self.modes} modes, window {self.window}; "
            f"{self.ability}>"
        )

    def plot(self) -> Figure:
        """The spectrum and the leading modes."""
        from podleap.pages.pod import pod_figure

        self.verify()
        return pod_figure(self.layout, self.singular_values, self.energy, self.leading, Sweep())

    @cached_property
    def _kernels(self) -> _core.ArrayModel:
        return _core.ArrayModel(self.path, self._engine)

    @cached_property
    def _masked(self) -> dict[str, tuple[Any, ...]]:
        """An index of the masked points, for each field that has any."""
        if "mask" not in self.manifest["arrays"]:
            return {}
        masks = self.layout.split(self.array("mask")[0])
        return {name: (..., *mask.nonzero()) for name, mask in masks.items() if mask.any()}

    def _by_name(self, fields: Mapping[str, Any]) -> dict[str, Any]:
        if not hasattr(fields, "keys"):
            raise Error(f'give the fields by name, as in {{"{next(iter(self.layout))}": array}}.')
        return dict(fields)

    @property
    def ability(self) -> str:
        """Whether it can leap or is forecast only, and why."""
        if obstacle := self.manifest["forecast_only"]:
            return f"forecast only: {obstacle}"
        if not self.layout.polymer:
            return "can leap, with a solver that has no polymer"
        return "can leap"

    @property
    def singular_values(self) -> Matrix:
        return np.array(self.manifest["pod"]["singular_values"])

    @property
    def energy(self) -> Matrix:
        """The share of the training fluctuations' energy in the first 1, 2, ... modes."""
        return np.cumsum(self.singular_values**2) / float(self.manifest["pod"]["total_energy"])

    def array(self, name: str, rows: slice = slice(None)) -> Matrix:
        """Rows of a stored array, such as "mean" or "modes". `layout.split` gives their fields."""
        first, end, _ = rows.indices(self._folder.rows(name))
        return self._folder.read(name, first, end - first)

    def verify(self, team: Team | None = None) -> None:
        """Reads the whole folder, once. With a team it is collective."""
        team = team or Team()
        if not all(team.gather(self._is_verified)):
            self._folder.verify(team.comm)
        self._is_verified = True

    def stretch(
        self, name: str, field: FieldLayout, points: slice, rows: slice = slice(None)
    ) -> Array:
        """A stored array on a stretch of the field of that name. Call `verify` first."""
        columns = self.layout[field.name].in_vector(points)
        chosen = list(range(self._folder.rows(name))[rows])
        return self._folder.read_block(name, chosen, columns.start, columns.stop - columns.start)

    def mask(self, field: FieldLayout, points: slice) -> Array:
        if "mask" not in self.manifest["arrays"]:
            return np.zeros(points.stop - points.start, bool)
        return np.asarray(self.stretch("mask", field, points)[0] > 0)

    def leading(self, count: int, field: FieldLayout, points: slice) -> Array:
        """The first modes on a stretch, with NaN where masked."""
        modes = self.stretch("modes", field, points, slice(count))
        return np.where(self.mask(field, points), np.nan, modes)

    @property
    def spans(self) -> list[tuple[int, int, int]]:
        """Where each run's training, and validation, begin and end in `array("coefficients")`."""
        return [(first, middle, end) for first, middle, end in self.manifest["spans"]]

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Copy its folder. One rank may call it, or all."""
        _core.copy_folder(self.path, path, overwrite)

    def project(self, fields: Mapping[str, ArrayLike]) -> Matrix:
        """The coefficients (modes,) of one snapshot, or (time, modes) of a stack."""
        arrays = self._by_name(fields)
        for name, points in self._masked.items():
            if np.shape(arrays.get(name, 0))[1 - len(points) :] == self.layout[name].shape:
                arrays[name] = np.array(arrays[name])
                arrays[name][points] = 0
        return self._kernels.project(arrays)

    def rollout(
        self,
        history: ArrayLike,
        steps: int,
        *,
        seed: int | None = None,
        members: int | None = None,
        time: ArrayLike | None = None,
    ) -> Matrix:
        """Continue (window, modes) to (steps, modes), or a stack of histories to a stack.

        Parameters
        ----------
        seed
            Lets the model's recording guide the rollout, so that it looks like the flow for any
            length of time. Without one it is the plain forecaster.
        members
            Continues one history this many times, each its own way.
        time
            Of each history's last snapshot. Only a model fitted with `period` needs it.
        """
        if members is not None:
            if seed is None or np.ndim(history) != 2 or members < 1:
                raise Error("an ensemble needs one history, at least one member, and a seed.")
            history = np.broadcast_to(history, (members, *np.shape(history)))
        times = (
            None if time is None else np.broadcast_to(time, np.shape(history)[:-2]).ravel().tolist()
        )
        try:
            return self._kernels.rollout(history, steps, seed, times)
        except TypeError:
            raise Error(
                "the history must be a plain array of numbers, the steps an integer, and the seed "
                "an integer from 0."
            ) from None

    def reconstruct(
        self,
        coefficients: ArrayLike,
        dtype: Any = None,
        *,
        out: Mapping[str, Array] | None = None,
    ) -> dict[str, Array]:
        """The fields of (..., modes), by default in the precision of the modes.

        `out` takes them in place of new arrays, for one snapshot or one stack.
        """
        if out is not None:
            fields = self._by_name(out)
            self._kernels.reconstruct_into(coefficients, fields)
        else:
            fields = self._kernels.reconstruct(coefficients, dtype or self.dtype)
        for name, points in self._masked.items():
            fields[name][points] = np.nan
        return fields

    def conformation(self, fields: Mapping[str, Array]) -> dict[str, Array]:
        """Cxx, Cxy, ... from the fields Sxx, Sxy, ..., made valid as they are for a solver."""
        return self.layout.conformation(fields, self.manifest["polymer_floor"])


def load_together(path: PathLike, team: Team, engine: str = "auto") -> Model:
    """Collective. For rollouts and stretches, not whole fields. The ranks share verifying it."""
    with team.together():
        model = Model(path, engine)
    model._kernels = _core.ArrayModel(model.path, engine, team.comm)
    model._is_verified = True
    return model


def load(
    path: PathLike,
    engine: str = "auto",
    *,
    threads: int = 1,
    compact_modes: bool = False,
    precision: str = "float32",
    device: str = "cpu",
) -> Model:
    """Open and verify a model.

    Parameters
    ----------
    engine
        "native", "torchscript", or "auto" for the faster.
    threads
        Share large projections, reconstructions and ensembles.
    compact_modes
        Hold the modes in int16: half the memory of float32, with errors of about 2e-5.
    precision
        Of the products in an LSTM's layers: "float32", or for speed "int16" or "bfloat16".
    device
        Where rollouts run, such as "cuda". Any but "cpu" takes the TorchScript engine.
    """
    model = Model(path, "torchscript" if engine == "auto" and device != "cpu" else engine)
    model._kernels.set("device", device)
    model._kernels.set("precision", precision)
    model._kernels.set("threads", threads)
    model._kernels.set("compact_modes", compact_modes)
    return model
