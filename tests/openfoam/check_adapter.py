"""The function object in real solvers, against plain runs. `make test-openfoam` runs this."""

import functools
import os
import signal
import subprocess

import numpy as np
import pytest
from foam_case import Case, distance, steps_to_settle

import podleap

PLAIN = "enabled false;"


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    @functools.cache
    def run(name):
        end = {"cavity": 220, "viscoelastic": 400}[name]
        case = Case(name, tmp_path_factory.mktemp("plain") / name)
        return case.set(PLAIN, endTime=end, writeInterval=5).run()

    return run


@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize("name", ["cavity", "viscoelastic"])
def test_a_case_settles_sooner_on_the_same_state(plain, name, ranks, tmp_path):
    case = Case(name, tmp_path / name, ranks).run()
    assert "podleap: settled" in case.log
    assert distance(case.state(), plain(name).state()) < 1e-6
    print(name, ranks, "steps:", case.steps, "against", steps_to_settle(plain(name)))
    assert 2.5 * case.steps < steps_to_settle(plain(name))


@pytest.fixture(scope="module")
def shedding(tmp_path_factory):
    case = Case("wake", tmp_path_factory.mktemp("spin-up") / "wake")
    return case.set(PLAIN, endTime=120).run()


@pytest.fixture(scope="module")
def recorded(shedding, tmp_path_factory):
    case = shedding.continued(tmp_path_factory.mktemp("recorded") / "wake")
    return case.set("task record; interval 0.25;", endTime=180).run()


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_wake_keeps_its_drag_and_frequency(shedding, recorded, ranks, tmp_path):
    case = shedding.continued(tmp_path / "wake", ranks).set(endTime=760).run()
    assert case.steps < 640 / 0.05 / 5
    assert case.drag_and_frequency() == pytest.approx(recorded.drag_and_frequency(), rel=0.01)
    assert case.continuity_errors()[1].max() <= recorded.continuity_errors()[0].max()
    assert set(range(120, 761, 20)) <= set(case.reader().time_values)
    assert len(list(case.folder.glob("**/podleap.forecast"))) > 20 * ranks
    own = case.folder / "postProcessing" / "podleap"
    log = (own / "log.jsonl").read_bytes()
    case.call(*case.command(), "-postProcess", "-latestTime")
    assert (own / "log.jsonl").read_bytes() == log
    report = podleap.report_run(
        podleap.load_run(own / "log.jsonl", own / "model"), tmp_path / "page"
    )
    assert report["events"]["commit"] == case.log.count("podleap: the state stayed plausible")


def test_a_serial_recording_gives_a_model_for_two_ranks(shedding, recorded, tmp_path):
    model = podleap.fit(recorded.folder / "recording", forecaster="linear")
    case = shedding.continued(tmp_path / "wake", 2)
    case.set(f'task leap; model "{model.path}";', endTime=180).run()
    assert case.steps < recorded.steps / 3
    assert distance(case.state(), recorded.state()) < 2e-3
    assert distance(case.state(160), recorded.state(160)) < 2e-3
    assert (case.folder / "processor0" / "160" / "podleap.forecast").exists()


def test_a_recording_has_the_cells_and_their_volumes(recorded):
    data = podleap.open_snapshots(recorded.folder / "recording")
    field = data.layout["Ux"]
    assert data.weights(field.points).sum() == pytest.approx(17 * 9 - 1)
    order = np.lexsort(field.mesh.places(slice(None)).round(4))
    np.testing.assert_allclose(data.fields([-1])["Ux"][0, order], recorded.state()["U"][:, 0])


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_killed_run_restarts(shedding, recorded, ranks, tmp_path):
    case = shedding.continued(tmp_path / "wake", ranks).set(endTime=1200)
    with subprocess.Popen(
        case.command(), cwd=case.folder, stdout=subprocess.PIPE, text=True, start_new_session=True
    ) as run:
        leaps = (line for line in run.stdout if line.startswith("podleap: leap"))
        assert next(leaps) != next(leaps)
        run.terminate() if ranks > 1 else os.killpg(run.pid, signal.SIGKILL)
        run.communicate()
    case.run()
    assert "going on from the checkpoint" in case.log
    assert "learning" not in case.log
    assert set(range(120, 1201, 20)) <= set(case.reader().time_values)
    assert case.drag_and_frequency() == pytest.approx(recorded.drag_and_frequency(), rel=0.01)


def test_an_adaptive_step_settles_too(plain, tmp_path):
    case = Case("viscoelastic", tmp_path / "case")
    case.set(adjustTimeStep="yes", maxCo=0.5, maxDeltaT=0.13).run()
    assert "podleap: settled" in case.log
    assert distance(case.state(), plain("viscoelastic").state()) < 1e-2  # The step has an effect.


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        ("task hurry; interval 1;", "must be settle, learn"),
        ("task settle; interval 1; tolerance 1e-3;", 'no entry "tolerance"'),
        ("task settle; interval 1; fields (V);", 'no cell field or flux "V"'),
        ("task settle; interval 1; settings { depth many; }", 'setting "depth"'),
        ("task settle; interval 0.25;", "step"),
    ],
)
def test_mistakes_are_named(entries, cause, tmp_path):
    with pytest.raises(RuntimeError, match=f"(?s)FATAL.*{cause}"):
        Case("viscoelastic", tmp_path / "case", 2).set(entries).run()


def test_a_moving_mesh_is_refused(tmp_path):
    case = Case("viscoelastic", tmp_path / "case")
    (case.folder / "constant" / "dynamicMeshDict").write_text(
        "FoamFile { format ascii; class dictionary; object dynamicMeshDict; }\n"
        "dynamicFvMesh dynamicMotionSolverFvMesh; motionSolver solidBody;\n"
        "solidBodyMotionFunction linearMotion; velocity (0.01 0 0);"
    )
    with pytest.raises(RuntimeError, match="the mesh moves"):
        case.run()


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_cases_own_time_folders_open(ranks, tmp_path):
    case = Case("viscoelastic", tmp_path / "case", ranks)
    case.set("task record; interval 1;", endTime=20, writeInterval=1).run()
    recording = podleap.open_snapshots(case.folder / "recording", fields="Ux,Uy")
    folders = podleap.open_snapshots(case.folder, fields="U", times="-20:")
    assert podleap.compute_pod(folders, 3).singular_values == pytest.approx(
        podleap.compute_pod(recording, 3).singular_values, rel=1e-6
    )
