import re
from pathlib import Path

import numpy as np
import pytest

import podleap
from podleap.jet import Jet, load_case
from ranks import message_of, on_ranks
from validation import Manufactured, stretch_of

JET = load_case("jet2d").changed(time={"spin_up": 0})


SMALL = JET.changed(
    grid={"length": 10, "height": 6, "span": 4, "x_cells": 24, "y_cells": 20, "z_cells": 6}
    | {"axis_spacing": 0.15},
    time={"precision": "float64", "interval": 1},
)


def arrays_of(jet):
    *velocity, polymer = jet.fields()
    return [field.array for field in velocity] + list(polymer.components.values())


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


class Sabotaged(Jet):
    """Blows up in the first step after `when`, once."""

    when = np.inf

    def step(self, dt):
        if self.time > self.when:
            self.state["xx"][12, 10, 3], self.when = 800, np.inf
        super().step(dt)


def test_a_blow_up_names_the_checkpoint_from_which_a_shorter_step_resumes(tmp_path):
    jet, options = (
        Sabotaged(SMALL),
        {"interval": 1, "snapshots": 5, "checkpoint": tmp_path / "last"},
    )
    jet.when = 2.5
    with pytest.raises(podleap.BlowUp, match=r"t = 2.56.*checkpoint is .*last, at t = 1\."):
        podleap.record(jet, tmp_path / "run", notes=jet.identity, **options)
    again = Jet(SMALL.changed(time={"step": 0.02}))
    podleap.record(again, tmp_path / "run", notes=again.identity, resume=True, **options)
    assert podleap.open_snapshots(tmp_path / "run").times.tolist() == [1, 2, 3, 4, 5]


def test_a_blow_up_on_probation_is_rolled_back(tmp_path):
    podleap.record(Jet(SMALL), tmp_path / "run", interval=1, snapshots=60)
    model = podleap.fit(tmp_path / "run", 10, "linear", window=2)
    jet, plain, kinds = Sabotaged(SMALL), Jet(SMALL), []

    def sabotage(event, coupler):
        kinds.append(event.kind)
        if event.kind == "leap":
            jet.when = event.time
        if event.kind == "rollback":
            coupler.set("leap_snapshots", 0)

    settings = {"leap_snapshots": 3, "dns_snapshots": 6, "aim": "none", "noise": False}
    podleap.run_hybrid(jet, model, 45, settings=settings, on_event=sabotage)
    plain.run_until(45)
    assert kinds[kinds.index("leap") + 1] == "rollback"
    for name, values in plain.state.items():
        np.testing.assert_allclose(jet.state[name], values, atol=1e-8)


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
        (
            b"[flow]\nweisenberg = 60",
            'flow: there is no key "weisenberg". There are: kind, reynolds',
        ),
        (b"[flow]\nreynolds = -1", "flow.reynolds: Input should be greater than 0, not -1"),
        (b"[flow]\nreynolds = 1\nReynolds = 2", "given twice"),
        (b"[flow]\nextensibility = 900", "go together"),
        (b'[flow]\nkind = "shear"\nentrainment = 1', "only a jet has entrainment"),
        (b"", "is empty"),
        (b"[grid]\nx_cells = 12.5", "grid.x_cells"),
        (b"[time]\nstep = 0,04", "line 2"),
        ("[flow]".encode("utf-16"), "UTF-8"),
    ],
)
def test_bad_case_files_are_named(content, message, tmp_path):
    (tmp_path / "case.toml").write_bytes(content)
    with pytest.raises(podleap.Error, match=message):
        load_case(tmp_path / "case.toml")


def test_the_case_of_the_papers_scale_loads_but_asks_for_ranks():
    case = load_case(Path(__file__).parents[1] / "examples" / "cases" / "paper-scale.toml")
    assert (case.flow.weissenberg, case.faces()[0][-1]) == (100, 140)
    assert "more ranks" in message_of(lambda: Jet(case))
