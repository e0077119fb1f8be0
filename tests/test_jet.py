import numpy as np
import pytest

import podleap
from podleap.jet import Jet, load_case
from ranks import on_ranks

JET = load_case("jet2d").changed(time={"spin_up": 0})


def arrays_of(jet):
    u, v, polymer = jet.fields()
    return [u.array, v.array, *polymer.components.values()]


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


def test_mass_is_conserved():
    jet = Jet(JET.changed(flow={"weissenberg": 2}, time={"precision": "float64"}))
    jet.run_until(20)
    u, v, *_ = arrays_of(jet)
    dx, dy = np.diff(JET.grid.x_faces())[:, None], np.diff(JET.grid.y_faces())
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


def leap_once(comm, model):
    jet, changes = Jet(JET.changed(time={"precision": "float64", "interval": 1}), comm), []
    coupler = podleap.Coupler(model, comm)
    for key, value in {
        "leap_snapshots": 3,
        "dns_snapshots": 6,
        "aim": "none",
        "noise": False,
    }.items():
        coupler.set(key, value)
    for field in jet.fields():
        field.bind_to(coupler)
    for time in range(1, 40):
        jet.run_until(time)
        if (event := coupler.advance(time)).kind == "leap":
            changes.append(jet.resume())
            return event.coefficients, changes[0], arrays_of(jet)
    raise AssertionError(event.reason)


def fit_jet(comm, folder):
    podleap.record(Jet(JET, comm), folder / "recording", interval=1, snapshots=60, progress=False)
    podleap.fit(folder / "recording", 10, "linear", window=2, output=folder / "model", comm=comm)


def test_a_model_from_two_ranks_leaps_alike_on_any(tmp_path):
    on_ranks(2, fit_jet, tmp_path)
    serial = podleap.fit(tmp_path / "recording", 10, "linear", window=2)
    np.testing.assert_allclose(
        podleap.load(tmp_path / "model").array("coefficients"),
        serial.array("coefficients"),
        atol=1e-5,
    )
    coefficients, change, whole = leap_once(Jet(JET).comm, tmp_path / "model")
    assert change < 1e-5
    for count in (2, 3):
        results = on_ranks(count, leap_once, tmp_path / "model")
        np.testing.assert_allclose(results[-1][0], coefficients, atol=1e-5)
        for expected, *parts in zip(whole, *(result[2] for result in results), strict=True):
            np.testing.assert_allclose(np.concatenate(parts), expected, atol=2e-3)


@pytest.mark.parametrize(
    "text",
    [
        "[flow]\nweissenberg = 60.0\n",
        '\ufeff# mine\r\n[Flow]\r\nWeissenberg = 60\r\n[time]\r\nprecision = "Float32"',
        '[flow]\nweissenberg = "60"',
    ],
)
def test_case_files_as_people_save_them(text, tmp_path):
    (tmp_path / "case.toml").write_bytes(text.encode())
    assert load_case(tmp_path / "case.toml") == load_case("JET2D").changed(flow={"weissenberg": 60})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"[flow]\nweisenberg = 60", 'flow: there is no key "weisenberg". There are: reynolds'),
        (b"[flow]\nreynolds = -1", "flow.reynolds: Input should be greater than 0, not -1"),
        (b"[flow]\nreynolds = 1\nReynolds = 2", "given twice"),
        (b"[grid]\nx_cells = 12.5", "grid.x_cells"),
        (b"[time]\nstep = 0,04", "line 2"),
        ("[flow]".encode("utf-16"), "UTF-8"),
    ],
)
def test_bad_case_files_are_named(content, message, tmp_path):
    (tmp_path / "case.toml").write_bytes(content)
    with pytest.raises(podleap.Error, match=message):
        load_case(tmp_path / "case.toml")
