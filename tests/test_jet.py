import re

import numpy as np
import pytest

import podleap
from jets import JET, SMALL, arrays_of
from podleap.jet import Jet, load_case
from ranks import message_of, on_ranks
from validation import Manufactured, stretch_of


def short_run(comm, precision):
    jet = Jet(JET.changed(time={"precision": precision}), comm)
    jet.run_until(8)
    return arrays_of(jet)


@pytest.mark.parametrize(("precision", "tolerance"), [("float64", 1e-10), ("float32", 2e-3)])
def test_ranks_agree_to_round_off(precision, tolerance):
    whole = short_run(Jet(JET).comm, precision)
    for count in (2, 3):
        for expected, *parts in zip(whole, *on_ranks(count, short_run, precision), strict=True):
            np.testing.assert_allclose(np.concatenate(parts), expected, rtol=0, atol=tolerance)


def short_run_in_3d(comm):
    jet = Jet(SMALL, comm)
    jet.run_until(4)
    return arrays_of(jet) + arrays_of(Manufactured(25).run(12, comm))


def test_ranks_agree_in_3d_with_open_and_periodic_ends():
    whole = short_run_in_3d(Jet(JET).comm)
    assert np.abs(whole[2]).max() > 1e-4
    for count in (2, 4):
        for expected, *parts in zip(whole, *on_ranks(count, short_run_in_3d), strict=True):
            np.testing.assert_allclose(np.concatenate(parts), expected, rtol=0, atol=1e-10)


@pytest.mark.parametrize("flow", [{}, {"polymer": "fene-p", "extensibility": 400}])
def test_a_span_uniform_run_equals_the_planar_one(flow):
    planar, spanned = (Jet(SMALL.changed(flow=flow, grid={"z_cells": n})) for n in (1, 5))
    for name, values in spanned.state.items():
        values[...] = planar.state.get(name, 0)
    spanned.resume()
    for jet in (planar, spanned):
        jet.run_until(10)
    for name, values in spanned.state.items():
        assert np.abs(values - planar.state.get(name, 0)).max() < 1e-10, name


@pytest.mark.parametrize("name", ["portable", "avx2"])
def test_instruction_sets_and_precisions_agree_in_3d(name, monkeypatch):
    exact = Jet(SMALL)
    if name == "avx2" and podleap._core.instruction_set() == "portable":
        pytest.skip("this processor has no AVX2")
    monkeypatch.setenv("PODLEAP_INSTRUCTION_SET", name)
    single = Jet(SMALL.changed(time={"precision": "float32"}))
    for jet in (exact, single):
        jet.run_until(4)
    for variable, values in exact.state.items():
        np.testing.assert_allclose(single.state[variable], values, atol=2e-3)


def test_fene_p_stays_stable_near_full_extension():
    flow = {"polymer": "fene-p", "extensibility": 100}
    jet, fine = (Jet(JET.changed(flow=flow, time={"step": step})) for step in (0.04, 0.005))
    for one in (jet, fine):
        one.run_until(15)
    peterlin = 1 + (np.trace(stretch_of(jet), axis1=-2, axis2=-1) - 3) / 100
    assert 0.04 * peterlin.max() ** 2 / 100 > 2, "an explicit step would be unstable"
    np.testing.assert_allclose(jet.state["u"], fine.state["u"], atol=0.01)
    assert list(jet.fields()[2].components) == ["xx", "xy", "yy", "zz"]


@pytest.mark.parametrize(
    "changes",
    [
        {"flow": {"polymer": "fene-p", "extensibility": 900}},
        {"flow": {"reynolds": 200}, "time": {"step": 1}},
    ],
)
def test_a_step_that_would_blow_up_is_divided(changes):
    jet = Jet(JET.changed(**changes))
    jet.run_until(120)
    assert 1.4 < np.abs(jet.state["u"]).max() < 1.6, "the inlet's peak is the fastest flow"


def test_divided_steps_depend_on_the_state_alone(tmp_path):
    case = SMALL.changed(flow={"reynolds": 200}, time={"step": 1, "spin_up": 5})
    unbroken, restored = Jet(case).spin_up(tmp_path / "at-0"), Jet(case).spin_up(tmp_path / "at-0")
    fine = Jet(case.changed(time={"step": 0.02})).spin_up(tmp_path / "at-0")
    for jet in (unbroken, restored, fine):
        jet.run_until(2)
    assert all(map(np.array_equal, arrays_of(unbroken), arrays_of(restored)))
    np.testing.assert_allclose(unbroken.state["u"], fine.state["u"], atol=0.05)


def blow_up(comm):
    jet = Jet(SMALL, comm)
    x, y, z = jet.positions("xx")
    jet.state["xx"][(np.abs(x - 7) < 0.3) & (np.abs(y - 1) < 0.2) & (z > 3.4)] = 40
    jet.restart()
    return message_of(lambda: jet.run_until(1))


def test_a_blow_up_names_time_and_place_on_every_rank():
    first, second = on_ranks(2, blow_up)
    assert first == second
    place = re.search(r"t = 0.04, first at x = (\S+), y = (\S+), z = (\S+)\. ", first)
    assert [float(number) for number in place.groups()] == pytest.approx([7, 1, 3.67], abs=0.7)


def test_the_turbulent_case_amplifies_what_varies_along_the_span():
    coarse = {"x_cells": 56, "y_cells": 24, "z_cells": 12, "axis_spacing": 0.25}
    jet = Jet(load_case("jet3d-turbulent").changed(grid=coarse, time={"step": 0.2}))
    first = jet.state["w"].std()
    jet.run_until(jet.time + 300)
    assert jet.state["w"].std() > max(5 * first, 0.2 * jet.state["v"].std())


def test_mass_is_conserved():
    jet = Jet(JET.changed(flow={"weissenberg": 2}, time={"precision": "float64"}))
    jet.run_until(20)
    u, v, *_ = arrays_of(jet)
    dx, dy = np.diff(JET.faces()[0])[:, None], np.diff(JET.faces()[1])
    assert np.abs(np.diff(u, axis=0) / dx + np.diff(v, axis=1) / dy).max() < 1e-11
    assert u[0] @ dy == pytest.approx(1)
    assert u[-1] @ dy == pytest.approx(1 + 2 * 0.04 * 30)


def test_polymer_relaxes_at_the_exact_rate_where_the_flow_is_slow():
    jet = Jet(
        JET.changed(
            flow={"weissenberg": 0.5, "entrainment": 0, "viscosity_ratio": 1},
            time={"precision": "float64", "step": 0.005},
        )
    )
    _, _, xx, _, yy = arrays_of(jet)
    xx[...], yy[...] = np.log(5), np.log(0.5)
    jet.resume()
    jet.run_until(0.5)
    np.testing.assert_allclose(
        np.exp([xx[100, 10], yy[100, 10]]), 1 + np.array([4, -0.5]) * np.exp(-1), rtol=2e-3
    )


def test_the_jet_is_chaotic_but_steady_when_newtonian():
    jet, twin, newtonian = Jet(JET), Jet(JET), Jet(JET.changed(flow={"viscosity_ratio": 1}))
    jet.run_until(600)
    for mine, theirs in zip(arrays_of(twin), arrays_of(jet), strict=True):
        mine[...] = theirs
    arrays_of(twin)[1][20, 32] += 1e-4
    twin.time = jet.time
    twin.resume()
    distances = []
    for end in (620, 1000):
        jet.run_until(end)
        twin.run_until(end)
        distances.append(np.linalg.norm(arrays_of(jet)[1] - arrays_of(twin)[1]))
    assert distances[1] > 300 * distances[0]

    newtonian.run_until(900)
    before = arrays_of(newtonian)[1].copy()
    newtonian.run_until(920)
    assert np.abs(arrays_of(newtonian)[1] - before).max() < 1e-3
