from __future__ import annotations

import collections.abc
import os
import pathlib
import typing

import numpy
import numpy.typing

__all__: list[str] = [
    "LONGEST_LEAP",
    "REASONS",
    "ArrayModel",
    "Checkpoint",
    "CheckpointContents",
    "Coupler",
    "Error",
    "Event",
    "Folder",
    "FolderWriter",
    "HostFields",
    "RecordedSeries",
    "Recorder",
    "RolloutEngine",
    "SnapshotProducts",
    "anomaly_weights",
    "check_launcher",
    "check_mpi",
    "check_target",
    "copy_folder",
    "describe_shapes",
    "fluctuation_of",
    "group_factors",
    "instruction_set",
    "multiply_add",
    "polymer_conformation",
    "polymer_floor",
    "polymer_root",
    "read_all",
    "score_of",
]

class Error(RuntimeError):
    """
    Every failure that podleap reports. Collective calls raise it on every rank.
    """

class HostFields:
    """
    What takes a host's fields.
    """
    def bind(
        self,
        name: str,
        array: typing.Any,
        *,
        offset: typing.Any = None,
        indices: typing.Any = None,
        group: typing.Any = None,
        weights: typing.Any = None,
    ) -> None:
        """
        Show this rank's part of a field: a view of the solver's own memory, without halos.
        """
    def bind_polymer(
        self,
        variable: str,
        *,
        xx: typing.Any,
        xy: typing.Any,
        yy: typing.Any,
        zz: typing.Any = None,
        xz: typing.Any = None,
        yz: typing.Any = None,
        extensibility: typing.SupportsFloat | typing.SupportsIndex | None = None,
        modulus: typing.SupportsFloat | typing.SupportsIndex = 1.0,
        rest: typing.SupportsFloat | typing.SupportsIndex = 1.0,
        offset: typing.Any = None,
        indices: typing.Any = None,
        group: typing.Any = None,
        weights: typing.Any = None,
    ) -> None:
        """
        Show the polymer tensor, held as 'conformation', 'log', 'root' or another variable.
        """
    def carry(
        self, name: str, array: typing.Any, *, offset: typing.Any = None, indices: typing.Any = None
    ) -> None:
        """
        Show memory that a rollback restores and a checkpoint keeps, but no model reduces.
        """

class ArrayModel(HostFields):
    def __init__(
        self, path: os.PathLike | str | bytes, engine: str, comm: typing.Any = None
    ) -> None: ...
    def project(self, fields: dict) -> numpy.typing.NDArray[numpy.float64]: ...
    def reconstruct(
        self,
        coefficients: typing.Annotated[numpy.typing.ArrayLike, numpy.float64],
        dtype: typing.Any,
    ) -> dict: ...
    def reconstruct_into(
        self,
        coefficients: typing.Annotated[numpy.typing.ArrayLike, numpy.float64],
        fields: dict | None,
    ) -> None: ...
    def rollout(
        self,
        history: typing.Annotated[numpy.typing.ArrayLike, numpy.float64],
        steps: typing.SupportsInt | typing.SupportsIndex,
        seed: typing.SupportsInt | typing.SupportsIndex | None,
        times: collections.abc.Sequence[typing.SupportsFloat | typing.SupportsIndex] | None,
    ) -> numpy.typing.NDArray[numpy.float64]: ...
    def set(self, key: str, value: typing.Any) -> None: ...

class RolloutEngine:
    def __init__(
        self,
        section: str,
        parameters: typing.Annotated[numpy.typing.ArrayLike, numpy.float32],
        archive: bytes,
    ) -> None:
        """
        Native if the manifest's section has layers.
        """
    def rollout(
        self,
        history: typing.Annotated[numpy.typing.ArrayLike, numpy.float64],
        steps: typing.SupportsInt | typing.SupportsIndex,
        times: collections.abc.Sequence[typing.SupportsFloat | typing.SupportsIndex] | None,
    ) -> numpy.typing.NDArray[numpy.float64]: ...

class SnapshotProducts:
    width_step: typing.ClassVar[int] = 16
    def __init__(self, threads: typing.SupportsInt | typing.SupportsIndex) -> None: ...
    def add_gram(
        self,
        x: typing.Annotated[numpy.typing.ArrayLike, numpy.float32],
        gram: numpy.typing.NDArray[numpy.float64],
    ) -> None:
        """
        Add x x^T to the lower triangle of gram.
        """
    def add_skinny(
        self,
        large: typing.Annotated[numpy.typing.ArrayLike, numpy.float32],
        transposed: bool,
        small: typing.Annotated[numpy.typing.ArrayLike, numpy.float32],
        sums: numpy.typing.NDArray[numpy.float32],
    ) -> None:
        """
        Add large, or its transpose, times small.
        """

class RecordedSeries:
    """
    Coefficients, with each run's (first, held out from, end).
    """
    def __init__(
        self,
        coefficients: typing.Annotated[numpy.typing.ArrayLike, numpy.float64],
        times: typing.Annotated[numpy.typing.ArrayLike, numpy.float64],
        spans: collections.abc.Sequence[
            tuple[
                typing.SupportsInt | typing.SupportsIndex,
                typing.SupportsInt | typing.SupportsIndex,
                typing.SupportsInt | typing.SupportsIndex,
            ]
        ],
    ) -> None: ...
    def calibrate(
        self,
        engine: RolloutEngine,
        energies: collections.abc.Sequence[typing.SupportsFloat | typing.SupportsIndex],
        fluctuation: typing.SupportsFloat | typing.SupportsIndex,
        tolerance: typing.SupportsFloat | typing.SupportsIndex,
    ) -> str: ...
    def fit_linear(
        self,
        windows: collections.abc.Sequence[typing.SupportsInt | typing.SupportsIndex],
        longest_window: typing.SupportsInt | typing.SupportsIndex,
        ahead: typing.SupportsInt | typing.SupportsIndex,
        forcing: str,
    ) -> tuple:
        """
        The manifest's section, and the weights.
        """
    def linear_windows(self, forced: bool) -> list[int]: ...
    def validation_errors(
        self, engine: RolloutEngine, longest_window: typing.SupportsInt | typing.SupportsIndex
    ) -> list[float]: ...

class CheckpointContents:
    def __init__(self, path: os.PathLike | str | bytes) -> None: ...
    def moment_rows(self) -> tuple: ...
    @property
    def has_coupler(self) -> bool: ...
    @property
    def layout(self) -> str: ...
    @property
    def log_length(self) -> int | None: ...
    @property
    def notes(self) -> str: ...
    @property
    def time(self) -> float: ...

class Event:
    """
    What one call of Coupler.advance did.
    """
    @property
    def anomaly(self) -> float: ...
    @property
    def code(self) -> str: ...
    @property
    def coefficients(self) -> numpy.typing.NDArray[numpy.float64]: ...
    @property
    def defect(self) -> float: ...
    @property
    def distance(self) -> float: ...
    @property
    def kind(self) -> str: ...
    @property
    def on_probation(self) -> bool: ...
    @property
    def overwritten(self) -> bool: ...
    @property
    def reason(self) -> str: ...
    @property
    def replay(self) -> bool: ...
    @property
    def residual(self) -> float: ...
    @property
    def start(self) -> float: ...
    @property
    def time(self) -> float: ...
    @property
    def trusted(self) -> bool: ...

class Coupler(HostFields):
    """
    Lets a running solver leap.
    """
    def __init__(
        self, model: os.PathLike | str | bytes | None, comm: typing.Any = None, engine: str = "auto"
    ) -> None: ...
    def _keep_moments(self) -> None: ...
    def _moments(self) -> tuple: ...
    def advance(
        self,
        time: typing.SupportsFloat | typing.SupportsIndex,
        until: typing.SupportsFloat | typing.SupportsIndex = ...,
    ) -> Event:
        """
        Collective. Read the fields, and perhaps overwrite them by a leap or a rollback.
        """
    def check(self) -> None:
        """
        Collective. Raise now what the first sample would raise.
        """
    def due(self, time: typing.SupportsFloat | typing.SupportsIndex) -> bool:
        """
        Whether this is a sampling time.
        """
    def fields_at(
        self,
        time: typing.SupportsFloat | typing.SupportsIndex,
        out: collections.abc.Mapping[str, typing.Any],
    ) -> None:
        """
        Write the forecast for a time inside the last leap into the given arrays.
        """
    def limit_step(
        self,
        time: typing.SupportsFloat | typing.SupportsIndex,
        dt: typing.SupportsFloat | typing.SupportsIndex,
    ) -> float:
        """
        The largest step up to dt that reaches the next sampling time in equal steps.
        """
    def load_settings(self, file: os.PathLike | str | bytes) -> None:
        """
        Set each member of a JSON object.
        """
    def reject(self) -> None:
        """
        On any one rank: make the next advance roll the leap back.
        """
    def save_model(self, path: os.PathLike | str | bytes, *, overwrite: bool = False) -> None:
        """
        Collective. Write the model that it has learnt, or else one of what it has seen so far.
        """
    def set(self, key: str, value: typing.Any) -> None:
        """
        Change one setting, alike on every rank.
        """
    def use_model(self, model: os.PathLike | str | bytes | None, engine: str = "auto") -> None:
        """
        Collective. Go on with another model of the same fields and interval.
        """
    @property
    def _seeks_steady_state(self) -> bool: ...
    @property
    def interval(self) -> float: ...
    @property
    def models_learnt(self) -> int: ...
    @property
    def modes(self) -> int: ...
    @property
    def on_probation(self) -> bool: ...

class Recorder(HostFields):
    """
    Writes a host's fields into a recording.
    """
    def __init__(
        self,
        path: os.PathLike | str | bytes,
        comm: typing.Any = None,
        *,
        interval: typing.SupportsFloat | typing.SupportsIndex,
        start: typing.SupportsFloat | typing.SupportsIndex | None = None,
        dtype: typing.Any = "float32",
        overwrite: bool = False,
        resume: bool = False,
    ) -> None: ...
    def check(self) -> None:
        """
        Collective. Raise now what the first sample would raise.
        """
    def due(self, time: typing.SupportsFloat | typing.SupportsIndex) -> bool:
        """
        Whether this is a sampling time.
        """
    def limit_step(
        self,
        time: typing.SupportsFloat | typing.SupportsIndex,
        dt: typing.SupportsFloat | typing.SupportsIndex,
    ) -> float:
        """
        The largest step up to dt that reaches the next sampling time in equal steps.
        """
    def record(self, time: typing.SupportsFloat | typing.SupportsIndex) -> bool:
        """
        Write a snapshot if one is due, and say so.
        """
    def set_coordinates(
        self,
        field: str,
        axes: collections.abc.Sequence[
            collections.abc.Sequence[typing.SupportsFloat | typing.SupportsIndex]
        ],
    ) -> None:
        """
        Keep a field's global coordinates along each axis, for plots.
        """
    @property
    def snapshots(self) -> int: ...

class Checkpoint(HostFields):
    """
    Keeps a host's fields and a Coupler for a restart.
    """
    def __init__(self, path: os.PathLike | str | bytes, comm: typing.Any = None) -> None: ...
    def restore(self, coupler: Coupler | None = None) -> float:
        """
        Collective. Overwrite the fields, and return their time.
        """
    def save(
        self,
        time: typing.SupportsFloat | typing.SupportsIndex,
        coupler: Coupler | None = None,
        notes: str = "",
    ) -> None:
        """
        Collective. Replace the last checkpoint, whole or not at all.
        """
    @property
    def exists(self) -> bool: ...
    @property
    def notes(self) -> str: ...
    @property
    def path(self) -> pathlib.Path: ...
    @property
    def time(self) -> float: ...

class Folder:
    def __init__(self, path: os.PathLike | str | bytes) -> None: ...
    def expect_kind(self, kind: str) -> None: ...
    def fingerprint(self, name: str) -> str: ...
    def keep_open(self, name: str) -> None: ...
    def read(
        self,
        name: str,
        first: typing.SupportsInt | typing.SupportsIndex,
        rows: typing.SupportsInt | typing.SupportsIndex,
    ) -> numpy.typing.NDArray[numpy.float64]:
        """
        Whole rows, verified.
        """
    def read_block(
        self,
        name: str,
        rows: collections.abc.Sequence[typing.SupportsInt | typing.SupportsIndex],
        first: typing.SupportsInt | typing.SupportsIndex,
        count: typing.SupportsInt | typing.SupportsIndex,
    ) -> numpy.ndarray:
        """
        Some columns of some rows. Only whole rows can be verified: see verify_rows.
        """
    def read_file(self, name: str) -> bytes: ...
    def rows(self, name: str) -> int: ...
    def verify(self, comm: typing.Any = None) -> None:
        """
        Collective. Each rank reads a share of all arrays.
        """
    def verify_rows(
        self,
        name: str,
        rows: collections.abc.Sequence[typing.SupportsInt | typing.SupportsIndex],
        comm: typing.Any = None,
    ) -> None:
        """
        Collective. Each rank reads a share of the columns.
        """
    @property
    def manifest(self) -> str: ...
    @property
    def path(self) -> pathlib.Path: ...

class FolderWriter:
    def __init__(
        self, path: os.PathLike | str | bytes, comm: typing.Any, overwrite: bool
    ) -> None: ...
    def append(
        self,
        name: str,
        block: numpy.ndarray,
        runs: collections.abc.Sequence[
            tuple[
                typing.SupportsInt | typing.SupportsIndex, typing.SupportsInt | typing.SupportsIndex
            ]
        ],
        columns: typing.SupportsInt | typing.SupportsIndex,
    ) -> None:
        """
        Add rows of `columns` values, of which this rank holds the runs (first, count).
        """
    def publish(self, manifest: str) -> None: ...
    def write_file(self, name: str, content: bytes) -> None: ...

def anomaly_weights(
    layout: str,
    parts: collections.abc.Sequence[
        tuple[typing.SupportsInt | typing.SupportsIndex, typing.SupportsInt | typing.SupportsIndex]
    ],
    weights: typing.Annotated[numpy.typing.ArrayLike, numpy.float64],
    variance: typing.Annotated[numpy.typing.ArrayLike, numpy.float64],
    fluctuation: typing.SupportsFloat | typing.SupportsIndex,
    comm: typing.Any,
) -> numpy.typing.NDArray[numpy.float32]: ...
def check_launcher() -> None:
    """
    The same for the launcher, before MPI starts.
    """

def check_mpi(comm: typing.Any) -> None:
    """
    Raise if mpi4py or the launcher belongs to another MPI.
    """

def check_target(path: os.PathLike | str | bytes, overwrite: bool) -> None: ...
def copy_folder(
    source: os.PathLike | str | bytes, target: os.PathLike | str | bytes, overwrite: bool
) -> None: ...
def describe_shapes(shapes: dict) -> str:
    """
    Fields by name and shape, for a message.
    """

def fluctuation_of(
    variance: typing.SupportsFloat | typing.SupportsIndex,
    mean_square: typing.SupportsFloat | typing.SupportsIndex,
) -> float: ...
def group_factors(
    variances: collections.abc.Sequence[typing.SupportsFloat | typing.SupportsIndex],
    mean_squares: collections.abc.Sequence[typing.SupportsFloat | typing.SupportsIndex],
) -> list[float]: ...
def instruction_set() -> str: ...
def multiply_add(rounds: typing.SupportsInt | typing.SupportsIndex) -> float:
    """
    Run at the peak rate, and return the floating-point operations done.
    """

def polymer_conformation(
    root: typing.Annotated[numpy.typing.ArrayLike, numpy.float64],
    extensibility: typing.SupportsFloat | typing.SupportsIndex,
    floor: typing.SupportsFloat | typing.SupportsIndex,
) -> numpy.typing.NDArray[numpy.float64]:
    """
    The reverse, to C.
    """

def polymer_floor(
    roots: typing.Annotated[numpy.typing.ArrayLike, numpy.float64], comm: typing.Any
) -> float:
    """
    Collective. A value just below their eigenvalues. Raises if most are not positive.
    """

def polymer_root(
    components: typing.Annotated[numpy.typing.ArrayLike, numpy.float64],
    variable: str,
    extensibility: typing.SupportsFloat | typing.SupportsIndex | None,
    modulus: typing.SupportsFloat | typing.SupportsIndex,
    rest: typing.SupportsFloat | typing.SupportsIndex,
) -> numpy.typing.NDArray[numpy.float64]:
    """
    The reduced form of a polymer tensor whose components lie along the first axis.
    """

def read_all(values: typing.Annotated[numpy.typing.ArrayLike, numpy.float32]) -> float:
    """
    Read at the peak rate.
    """

def score_of(
    errors: collections.abc.Sequence[typing.SupportsFloat | typing.SupportsIndex],
) -> float:
    """
    Their geometric mean.
    """

LONGEST_LEAP: int = 1000
REASONS: dict = {
    "aim_not_met": "the model does not meet the aim",
    "blown_up": "the solver has blown up",
    "cut_by_defect": "cut short where the replay test's defect adds up to the tolerance",
    "cut_by_disagreement": "cut short where successive forecasts disagree",
    "decaying": "waiting for the last of a transient to die out",
    "defect_too_large": "the replay test's defect exceeds the tolerance at once",
    "filling_window": "filling the window",
    "fixed_schedule": "fixed schedule",
    "forecast_collapsed": "the forecast has collapsed to the mean",
    "forecast_not_finite": "the forecast is not finite",
    "forecast_runs_away": "the forecast runs away",
    "forecast_too_fast": "the forecast changes too fast",
    "forecasts_disagree": "successive forecasts disagree at once",
    "growing": "something grows that the modes do not hold",
    "learning": "learning a model",
    "left_trajectory": "the solver has left the forecast trajectory",
    "near_end": "too near the end for a leap and its probation",
    "no_model": "there is no model",
    "no_time_to_replay": "no stored snapshot can be replayed in the time left",
    "no_worse": "the leap has done no harm",
    "on_probation": "on probation",
    "oscillating": "the flow oscillates, so it is left to the solver",
    "passenger": "a leap would leave a carried field behind",
    "plain_dns": "plain DNS",
    "plausible": "the state stayed plausible",
    "refilling_window": "filling the window with the solver's own states",
    "rejected": "the host rejected the state",
    "rejoining_log": "returning to the sampling times of the log",
    "replay": "a replay, to test the coupling",
    "replay_end": "the end of a replay",
    "replay_failed": "the replay test failed",
    "round_off": "the steps are down to round-off, which hides the distance left",
    "settled": "the state is steady within the tolerance",
    "statistics": "calibrated for the statistics",
    "towards_steady": "towards the steady state",
    "trajectory": "calibrated for the trajectory",
    "unchanged": "the bound fields have not changed",
    "unfamiliar": "the state is unlike the training data",
    "watching": "watching the flow",
    "worse": "the leap has made things worse",
}
