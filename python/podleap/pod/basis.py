"""Proper orthogonal decomposition, out of core and across ranks."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from podleap._core import Error
from podleap.arrays import Array, Matrix, Rows
from podleap.layout import FieldLayout, Layout
from podleap.parallel import Team
from podleap.pod.centred import Centred
from podleap.pod.modes import form_modes
from podleap.pod.scaling import scaled_layout
from podleap.pod.slab import Slab
from podleap.pod.spectrum import leading_spectrum
from podleap.progress import progress_bar
from podleap.snapshots import open_snapshots
from podleap.sweep import DEFAULT_MEMORY, Sweep, parse_bytes

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from mpi4py.MPI import Intracomm

DEFAULT_MODES = 25


@dataclass(frozen=True, repr=False)
class Basis:
    """snapshots = mean + coefficients @ modes + residual.

    With W the quadrature weights times each field's squared scale, modes W modes^T = I.
    On several ranks, `mean`, `variance` and `modes` hold this rank's points only.
    """

    layout: Layout
    slab: Slab
    mean: Matrix
    variance: Matrix
    modes: Array
    singular_values: Matrix
    coefficients: Matrix
    total_energy: float
    """The sum of all squared singular values, kept or not."""

    @property
    def energy(self) -> Matrix:
        """The share of the fluctuation energy in the first 1, 2, ... modes."""
        return np.cumsum(self.singular_values**2) / self.total_energy

    def __repr__(self) -> str:
        return (
            f"<podleap.Basis: {len(self.modes)} modes of {len(self.coefficients)} snapshots, with "
            f"{self.energy[-1]:.1%} of their energy>"
        )

    def plot(self) -> Figure:
        """The spectrum and the leading modes. Collective."""
        from podleap.pages.pod import pod_figure

        sweep = Sweep(self.slab.team, self.slab.memory)
        return pod_figure(self.layout, self.singular_values, self.energy, self._leading, sweep)

    def _leading(self, count: int, field: FieldLayout, points: slice) -> Array:
        shift = self.slab.local[field.name].start - self.slab.shares[field.name].start
        own = slice(points.start + shift, points.stop + shift)
        return np.where(self.slab.mask[own], np.nan, self.modes[:count, own])

    def project(self, rows: Rows) -> tuple[Matrix, Matrix]:
        """Collective. The coefficients of some snapshots, and their energy about the mean."""
        slab, metric = self.slab, self.slab.metric(self.layout)
        slab.data.verify(rows, slab.team)
        energy, coefficients = np.zeros(len(rows)), np.zeros((len(rows), len(self.modes)))
        with slab.team.sharing_cores(), slab.team.together():
            for panel in slab.panels(rows):
                centred = panel.values - self.mean[panel.local]
                coefficients += centred @ (self.modes[:, panel.local] * metric[panel.local]).T
                energy += np.square(centred, out=centred) @ metric[panel.local]
        return slab.team.sum(coefficients), slab.team.sum(energy)

    def truncated(self, modes: int) -> Basis:
        return replace(
            self,
            modes=self.modes[:modes],
            singular_values=self.singular_values[:modes],
            coefficients=self.coefficients[:, :modes],
        )


def decompose(
    slab: Slab, rows: Rows, modes: int | None, energy: float | None, dtype: str, progress: bool
) -> Basis:
    """The POD of some of the snapshots."""
    if modes is not None and energy is not None:
        raise Error("give the number of modes or their share of the energy, not both.")
    if (modes is not None and modes < 1) or (energy is not None and not 0 < energy <= 1):
        raise Error("there must be at least 1 mode, and the energy is a share above 0 and up to 1.")
    if len(rows) < 2:
        raise Error(f"a POD needs at least 2 snapshots, but there are {len(rows)}.")
    if str(dtype) not in ("float32", "float64"):
        raise Error(f'dtype is "{dtype}", but must be float32 or float64.')
    team, double = slab.team, str(dtype) == "float64"
    with team.sharing_cores(), progress_bar("POD", 1.2, progress and team.is_root) as advance:
        slab.data.verify(rows, team)
        layout = scaled_layout(slab, rows)
        metric, data = slab.metric(layout), Centred(slab, rows)
        spectrum = leading_spectrum(data, metric, modes or DEFAULT_MODES, energy, double, advance)
        found = form_modes(data, metric, spectrum, str(dtype), advance)
    return Basis(
        layout,
        slab,
        found.mean,
        found.variance,
        found.shapes,
        found.singular_values,
        found.coefficients,
        found.total,
    )


def compute_pod(
    data: Any,
    modes: int | None = None,
    *,
    energy: float | None = None,
    comm: Intracomm | None = None,
    memory: int | str = DEFAULT_MEMORY,
    dtype: str = "float32",
    progress: bool = False,
) -> Basis:
    """The POD of all the snapshots, about their mean. Collective if `comm` is given.

    Parameters
    ----------
    data
        Snapshots, or anything that `open_snapshots` takes.
    modes
        How many to keep; 25 by default. There are fewer if the rest have singular values below
        1e-5 of the largest.
    energy
        In place of `modes`: keep the fewest whose squared singular values reach this share.
    memory
        The budget of each rank for blocks of snapshots. The modes come on top.
    dtype
        Of the modes. With float64, no step is taken in float32 either.
    """
    team = Team(comm)
    with team.together():
        snapshots = open_snapshots(data)
    slab = Slab(snapshots, team, parse_bytes(memory))
    return decompose(slab, np.arange(len(snapshots)), modes, energy, dtype, progress)
