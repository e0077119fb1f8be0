"""A copy of one of the adapter's cases, run with OpenFOAM's own programs."""

import re
import shutil
import subprocess
import time
from pathlib import Path

import numpy as np
import pyvista
from scipy.optimize import minimize_scalar

CASES = Path(__file__).parents[2] / "adapters" / "openfoam" / "cases"


class Case:
    def __init__(self, name, folder, ranks=1):
        self.folder, self.ranks = Path(shutil.copytree(CASES / name, folder)), ranks
        self.call("blockMesh")
        self.solver = re.search(r"application (\w+)", self.control.read_text())[1]

    @property
    def control(self):
        return self.folder / "system" / "controlDict"

    def call(self, *command):
        done = subprocess.run(
            command, cwd=self.folder, capture_output=True, text=True, timeout=900, check=False
        )
        if done.returncode:
            raise RuntimeError(done.stdout[-2000:] + done.stderr)
        return done.stdout

    def set(self, entries=None, **control):
        """`entries` replaces those of the function object."""
        text = self.control.read_text()
        for key, value in control.items():
            text, found = re.subn(rf"^{key} .*;", f"{key} {value};", text, flags=re.M)
            text += "" if found else f"{key} {value};\n"
        if entries is not None:
            pattern = r"(libs \(podleapFoam\);).*?\n    }"
            text = re.sub(pattern, rf"\1 {entries}\n    }}", text, count=1, flags=re.S)
        self.control.write_text(text)
        return self

    def command(self):
        if self.ranks == 1:
            return [self.solver]
        if not (self.folder / "processor0").exists():
            self.call("decomposePar", "-latestTime")
        return ["mpiexec", "-n", str(self.ranks), self.solver, "-parallel"]

    def run(self):
        command, began = self.command(), time.perf_counter()
        self.log = self.call(*command)
        self.seconds, self.steps = time.perf_counter() - began, self.log.count("\nTime = ")
        return self

    def continued(self, folder, ranks=1):
        """A new case that starts where this serial one has ended."""
        other = Case(self.folder.name, folder, ranks)
        latest = f"{self.reader().time_values[-1]:g}"
        shutil.copytree(self.folder / latest, other.folder / latest)
        return other

    def reader(self):
        reader = pyvista.POpenFOAMReader(self.control)
        reader.case_type = "decomposed" if self.ranks > 1 else "reconstructed"
        return reader

    def state(self, time=None):
        """The cell fields of a written time, in an order that no decomposition changes."""
        reader = self.reader()
        reader.set_active_time_value(time or reader.time_values[-1])
        mesh = reader.read()["internalMesh"]
        order = np.lexsort(mesh.cell_centers().points.round(4).T)
        return {name: values[order] for name, values in mesh.cell_data.items()}

    def drag_and_frequency(self):
        """Of the periodic force that best fits all of the solver's own steps."""
        files = (self.folder / "postProcessing" / "forces").glob("*/force.dat")
        t, drag, lift = np.concatenate([np.loadtxt(file)[:, :3] for file in files]).T

        def fit(frequency, values):
            angles = 2 * np.pi * frequency * np.outer(t, np.arange(1, 5))
            terms = np.column_stack([np.ones_like(t), np.cos(angles), np.sin(angles)])
            return np.linalg.lstsq(terms, values)

        trials = np.linspace(0.1, 0.25, 1501)
        peak = trials[np.argmax([abs(lift @ np.exp(2j * np.pi * f * t)) for f in trials])]
        reach = 0.3 / np.ptp(t)
        frequency = minimize_scalar(
            lambda f: fit(f, lift)[1][0],
            bounds=(peak - reach, peak + reach),
            options={"xatol": 1e-8},
        ).x
        return fit(frequency, drag)[0][0], frequency

    def continuity_errors(self):
        """Those of each step, and of the steps that follow a leap."""
        steps = self.log.split("\nTime = ")
        errors = np.array(
            [float(re.findall(r"sum local = (\S+),", step)[-1]) for step in steps[1:]]
        )
        return errors, errors[["podleap: leap" in step for step in steps[:-1]]]


def distance(state, truth):
    names = truth.keys() & {"U", "sigma"}
    return max(np.linalg.norm(state[n] - truth[n]) / np.linalg.norm(truth[n]) for n in names)


def steps_to_settle(plain, tolerance=1e-6):
    """How many steps of a long plain run it surely takes to come within the tolerance."""
    times, truth = plain.reader().time_values, plain.state()
    far = [time for time in times[1:] if distance(plain.state(time), truth) > tolerance]
    return plain.steps * far[-1] / times[-1]
