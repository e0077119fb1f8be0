"""Quick forms of the solver's validation. bench/jet.py has the full ones."""

import numpy as np
import pytest

import validation


def test_start_up_channel_flow():
    assert validation.start_up_error(32) < 0.005


@pytest.mark.parametrize("flow", list(validation.KOLMOGOROV)[:2])
def test_inertial_kolmogorov_growth_rates(flow):
    found = validation.kolmogorov_eigenvalue(*flow, 32, 64)
    assert found == pytest.approx(validation.KOLMOGOROV[flow], rel=0.02)


def test_the_elastic_kolmogorov_instability_converges():
    coarse, fine = (validation.kolmogorov_eigenvalue(1, 20, 0.8, n, 64) for n in (32, 64))
    limit, expected = fine + (fine - coarse) / 3, validation.KOLMOGOROV[1, 20, 0.8]
    assert limit.real == pytest.approx(expected.real, rel=0.05)
    assert limit.imag == pytest.approx(expected.imag, rel=0.005)


@pytest.mark.parametrize("z_cells", [1, 3])
@pytest.mark.parametrize("extensibility", [None, 10])
def test_steady_shear(extensibility, z_cells):
    polymer = {"polymer": "fene-p", "extensibility": extensibility} if extensibility else {}
    peterlin = max(np.roots([1, -1, 0, -8 / extensibility]).real) if extensibility else 1
    shear = 2 / peterlin
    expected = np.array([[1 + 2 * shear**2, shear, 0], [shear, 1, 0], [0, 0, 1]])
    assert np.abs(validation.sheared_stretch(2, z_cells, **polymer) - expected).max() < 1e-6


@pytest.mark.parametrize("extensibility", [None, 25])
def test_second_order_on_a_manufactured_solution(extensibility):
    coarse, fine = map(validation.Manufactured(extensibility).errors, (8, 16))
    assert np.log2(coarse / fine) == pytest.approx(np.full(9, 2), abs=0.12)
