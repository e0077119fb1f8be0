"""Flows with known answers, for the tests and, on finer grids, for bench/jet.py."""

import numpy as np

from podleap.jet import Case, Jet

COMPONENTS = {"xx": (0, 0), "xy": (0, 1), "yy": (1, 1), "zz": (2, 2), "xz": (0, 2), "yz": (1, 2)}

# Centreline over steady bulk velocity, from the series of Waters and King (1970).
START_UP = {
    0.2: 0.599999,
    1: 2.466194,
    1.2: 2.550655,
    2: 2.057954,
    3.4: 1.246474,
    5: 1.523703,
    10: 1.503874,
}
# (Re, Wi, beta): the leading eigenvalue at the wavenumber 0.5, from a spectral calculation.
KOLMOGOROV = {(10, 1, 1): 0.1975343, (10, 1, 0.5): 0.1804186, (1, 20, 0.8): 0.013146 + 0.501671j}


def flow_of(flow, grid, step, *comm):
    time = {"spin_up": 0, "step": step, "precision": "float64"}
    return Jet(Case.model_validate({"flow": flow, "grid": grid, "time": time}), *comm)


def of_eigenvalues(function, tensors):
    values, vectors = np.linalg.eigh(tensors)
    return (vectors * function(values)[..., None, :]) @ vectors.mT


def stretch_of(jet):
    """f C, from the solver's state."""
    logarithm = np.zeros((*jet.state["xx"].shape, 3, 3))
    for name, (row, column) in COMPONENTS.items():
        logarithm[..., row, column] = logarithm[..., column, row] = jet.state.get(name, 0)
    return of_eigenvalues(np.exp, logarithm)


def start_up_error(cells):
    """The worst relative error of the centreline velocity."""
    flow = {"kind": "channel", "reynolds": 1, "weissenberg": 1, "viscosity_ratio": 1 / 9}
    jet, errors = flow_of(flow, {"height": 2, "x_cells": 4, "y_cells": cells}, 0.002), []
    for time, expected in START_UP.items():
        jet.run_until(time)
        middle = jet.state["u"][0, cells // 2 - 2 : cells // 2 + 2, 0]
        errors.append(middle @ [-1, 9, 9, -1] / 16 / expected - 1)
    return np.abs(errors).max()


def kolmogorov_eigenvalue(reynolds, weissenberg, ratio, x_cells, y_cells):
    flow = {
        "kind": "kolmogorov",
        "reynolds": reynolds,
        "weissenberg": weissenberg,
        "viscosity_ratio": ratio,
    }
    grid = {"length": 4 * np.pi, "height": 2 * np.pi, "x_cells": x_cells, "y_cells": y_cells}
    jet = flow_of(flow, grid, 0.02)
    y = jet.positions("u")[1]
    shear = -weissenberg * np.sin(y)
    base = np.moveaxis([[1 + 2 * shear**2, shear], [shear, 1 + 0 * y]], (0, 1), (-2, -1))
    for name in ("xx", "xy", "yy"):
        jet.state[name][...] = of_eigenvalues(np.log, base)[(..., *COMPONENTS[name])]
    jet.state["u"][...] = np.cos(y)
    jet.state["v"] *= 1e-8 * (1 + np.sin(jet.positions("v")[1] + 1))
    jet.resume()

    # The disturbance's own decomposition into exponentials, once the fast ones are gone.
    waves = []
    for time in 20 + 2 * weissenberg + np.arange(21):
        jet.run_until(time)
        waves.append(np.fft.rfft(jet.state["v"][..., 0], axis=0)[1])
    left, values, right = np.linalg.svd(np.transpose(waves[:-1]), full_matrices=False)
    kept = values > 1e-3 * values[0]
    step = left[:, kept].conj().T @ np.transpose(waves[1:]) @ right[kept].conj().T / values[kept]
    factors, shapes = np.linalg.eig(step)
    amplitudes = np.linalg.solve(shapes, left[:, kept].conj().T @ waves[-1])
    leading = np.log(factors[np.abs(amplitudes).argmax()])
    return complex(leading.real, abs(leading.imag))


def sheared_stretch(weissenberg, z_cells=1, **polymer):
    """f C in every cell between sliding walls, at the shear rate 1."""
    flow = {"kind": "shear", "reynolds": 1, "weissenberg": weissenberg, "viscosity_ratio": 0.5}
    grid = {"height": 2, "span": 2, "x_cells": 4, "y_cells": 6, "z_cells": z_cells}
    jet = flow_of(flow | polymer, grid, 0.02)
    jet.run_until(25 * weissenberg)
    return stretch_of(jet)


class Manufactured:
    """An unsteady solution with all nine variables. Its sources come from differencing the
    equations for C itself, so they share no algebra with the solver."""

    def __init__(self, extensibility):
        self.extensibility = extensibility
        self.flow = {"kind": "kolmogorov", "reynolds": 4, "weissenberg": 2, "viscosity_ratio": 0.6}
        if extensibility:
            self.flow |= {"polymer": "fene-p", "extensibility": extensibility}

    @staticmethod
    def velocity(x, y, z, t):
        x, y, z = np.broadcast_arrays(x + t, y, z - 0.5 * t)
        u = np.sin(x) * np.cos(y) + 0.6 * np.sin(z) + 0.3
        v = -np.cos(x) * np.sin(y) + 0.5 * np.sin(y) * np.cos(z)
        return np.stack([u, v, -0.5 * np.cos(y) * np.sin(z) + 0.4 * np.cos(x)], -1)

    @staticmethod
    def conformation(x, y, z, t):
        factor = np.zeros((*np.broadcast_shapes(x.shape, y.shape, z.shape), 3, 3))
        for n, (row, column) in enumerate(COMPONENTS.values()):
            wave = np.sin(x + n + t) * np.cos(y - 2 * n) + np.sin(z + 3 * n - t)
            factor[..., row, column] = (1.5 if row == column else 0) + 0.25 * wave
        return factor @ factor.mT

    def stretch(self, conformation):
        if not self.extensibility:
            return conformation
        trace = np.trace(conformation, axis1=-2, axis2=-1)[..., None, None]
        return conformation * (self.extensibility - 3) / (self.extensibility - trace)

    @staticmethod
    def derivative(function, axis, h=1e-3):
        def at(*place):
            ahead, behind = (
                function(*(value + sign * h * (n == axis) for n, value in enumerate(place)))
                for sign in (1, -1)
            )
            return (ahead - behind) / (2 * h)

        return at

    def lagrangian(self, function, *place):
        rate, velocity = self.derivative(function, 3)(*place), self.velocity(*place)
        for axis in range(3):
            speed = velocity[..., axis].reshape(*velocity.shape[:3], *[1] * (rate.ndim - 3))
            rate = rate + speed * self.derivative(function, axis)(*place)
        return rate

    def force(self, *place):
        flow, d = self.flow, self.derivative
        viscosity = flow["viscosity_ratio"] / flow["reynolds"]
        modulus = (1 / flow["reynolds"] - viscosity) / flow["weissenberg"]
        return self.lagrangian(self.velocity, *place) - sum(
            viscosity * d(d(self.velocity, axis), axis)(*place)
            + modulus * d(lambda *at: self.stretch(self.conformation(*at)), axis)(*place)[..., axis]
            for axis in range(3)
        )

    def polymer_source(self, *place):
        c = self.conformation(*place)
        gradient = np.stack([self.derivative(self.velocity, n)(*place) for n in range(3)], -1)
        natural = gradient @ c + c @ gradient.mT
        natural -= (self.stretch(c) - np.eye(3)) / self.flow["weissenberg"]
        missing = self.lagrangian(self.conformation, *place) - natural
        return self.derivative(lambda h: self.logarithm(c + h * missing), 0, 1e-5)(0)

    def logarithm(self, conformation):
        return of_eigenvalues(np.log, self.stretch(conformation))

    def on_grid(self, jet, time, vector, tensor):
        values = {name: vector(*jet.positions(name), time)[..., n] for n, name in enumerate("uvw")}
        tensors = tensor(*jet.positions("xx"), time)
        return values | {name: tensors[(..., *place)] for name, place in COMPONENTS.items()}

    def exact(self, jet):
        return self.on_grid(
            jet, jet.time, self.velocity, lambda *at: self.logarithm(self.conformation(*at))
        )

    def run(self, cells, *comm):
        """To t = 0.25, with a step in proportion to the cell."""
        grid = dict.fromkeys(("length", "height", "span"), 2 * np.pi)
        grid |= dict.fromkeys(("x_cells", "y_cells", "z_cells"), cells)
        jet = flow_of(self.flow, grid, 1, *comm)
        source, steps = jet.source(), cells // 2
        for name, values in self.exact(jet).items():
            jet.state[name][...] = values
        jet.resume()
        for _ in range(steps):
            midway = jet.time + 0.125 / steps
            for name, values in self.on_grid(jet, midway, self.force, self.polymer_source).items():
                source[name][...] = values
            jet.step(0.25 / steps)
        return jet

    def errors(self, cells):
        jet = self.run(cells)
        return np.array([np.std(jet.state[name] - v) for name, v in self.exact(jet).items()])
