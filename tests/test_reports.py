import json

import h5py
import numpy as np
import pytest

import podleap
from ranks import command
from toy import Toy, noisy_waves


def test_the_evaluation_matches_sums_done_by_hand(waves, waves_model):
    metrics = podleap.evaluate(waves_model, waves, steps=20)
    results, fields = metrics["results"], waves.fields(slice(None))
    assert metrics["test_snapshots"] == 200
    series = waves_model.project(fields)
    starts = np.arange(800, 991)
    forecast = waves_model.rollout(
        [series[start - waves_model.window : start] for start in starts], 5
    )[:, -1]
    expected = np.linalg.norm(forecast - series[starts + 4]) / np.linalg.norm(series[starts + 4])
    assert results["linear"]["coefficient_error"][4] == pytest.approx(expected, rel=1e-4)

    velocity = np.stack([fields["u"], fields["v"]], axis=1)
    starts = np.linspace(800, 980, 16).round().astype(int)
    eps = np.mean(
        [
            np.sqrt(np.square(velocity[start : start + 20] - velocity[start - 1]).sum(axis=(0, 1)))
            for start in starts
        ]
    )
    assert results["persistence"]["eps"][-1] == pytest.approx(eps)
    np.testing.assert_allclose(results["mean"]["coefficient_error"], 1)
    assert results["POD floor"]["field_error"].max() < 0.02
    assert "linear beats doing nothing from step 1" in metrics["verdict"][0]


def test_later_periods_are_unseen_and_each_models_validation_is_seen(waves):
    steps, angles = np.arange(700), np.arange(16)

    def part(rows):
        return {"u": np.sin(angles - np.pi / 10 * steps[rows, None]), "t": 0.5 * steps[rows]}

    model = podleap.fit(part(slice(400)))
    assert podleap.evaluate(model, part(slice(400, 700)), steps=10)["test_snapshots"] == 300
    assert podleap.evaluate(model, part(slice(700)), steps=10)["test_snapshots"] == 380

    splits = (0.5, 0.1, 0.4), (0.5, 0.4, 0.1)
    short, long = (podleap.fit(waves, 6, "linear", split=split) for split in splits)
    for models in ([short, long], [long, short]):
        assert podleap.evaluate(models, waves, steps=10)["test_snapshots"] == 100


def test_only_unseen_snapshots_are_tested_on(waves_model):
    fields = noisy_waves(1000)
    assert (
        podleap.evaluate(waves_model, noisy_waves(150, seed=5), steps=10)["test_snapshots"] == 150
    )
    assert (
        podleap.evaluate(
            waves_model, {name: values[500:900] for name, values in fields.items()}, steps=10
        )["test_snapshots"]
        == 100
    )
    with pytest.raises(podleap.Error, match="leaves 0 snapshots to test on"):
        podleap.evaluate(waves_model, {name: values[:600] for name, values in fields.items()})


def test_the_page_stands_alone_and_keeps_names_as_text(tmp_path):
    name = r"<script>$\oops$"
    flat = noisy_waves(200)
    fields = {name: flat["u"][..., None] * [1, 2, 3], "v": flat["v"][..., None] * [1, 1, 1]}
    models = {name: podleap.fit(fields, 6, "linear"), "few": podleap.fit(fields, 2, "linear")}
    options = {
        "streamwise": 0,
        "cross_stream": 1,
        "homogeneous": [2],
        "probes": ["v:1,2,0"],
        "slices": ["0=4", "2=1"],
        "steps": 12,
    }
    podleap.evaluate(models, fields, tmp_path, **options)
    page = (tmp_path / "report.html").read_text()
    assert "<script>" not in page
    assert "&lt;script&gt;" in page
    assert (
        page.count('src="data:image/png')
        == page.count("src=")
        == len(list((tmp_path / "figures").iterdir()))
        == 13
    )
    stored = json.loads((tmp_path / "metrics.json").read_text(), parse_constant=pytest.fail)
    assert {"POD floor, N = 2", "linear baseline, N = 6"} < stored["results"].keys()
    with pytest.raises(podleap.Error, match="already exists"):
        podleap.evaluate(models, fields, tmp_path)


def read_with_vtk(path, time):
    from vtkmodules.util.numpy_support import vtk_to_numpy
    from vtkmodules.vtkIOXdmf2 import vtkXdmfReader

    reader = vtkXdmfReader()
    reader.SetFileName(str(path))
    reader.UpdateTimeStep(time)
    output, found = reader.GetOutputDataObject(0), {}
    blocks = (
        [output.GetBlock(n) for n in range(output.GetNumberOfBlocks())]
        if output.IsA("vtkMultiBlockDataSet")
        else [output]
    )
    for grid in blocks:
        values = grid.GetPointData()
        for number in range(values.GetNumberOfArrays()):
            found[values.GetArrayName(number)] = (
                vtk_to_numpy(grid.GetPoints().GetData()),
                vtk_to_numpy(values.GetArray(number)),
            )
    return found


def test_vtk_reads_the_same_values_from_every_export(tmp_path):
    fields, times = noisy_waves(100), 2 + 0.5 * np.arange(100)
    fields["w"] = fields.pop("v").reshape(100, 9, 7, 1)[:, :8, :6].reshape(100, 8, 3, 2)
    x, y = np.linspace(0, 1, 9) ** 2, np.linspace(-3, 3, 7)
    np.savez(tmp_path / "flow.npz", t=times, x=x, y=y, **fields)
    model = podleap.fit(tmp_path / "flow.npz", 4, "linear", output=tmp_path / "model")
    command("export", tmp_path / "flow.npz", "-o", tmp_path / "flow.h5")
    command("export", model.path, "-o", tmp_path / "modes.h5")
    command(
        "forecast", model.path, tmp_path / "flow.npz", "--steps=6", "-o", tmp_path / "forecast.h5"
    )

    future = model.reconstruct(model.rollout(model.project(fields)[-model.window :], 6))
    modes = model.layout.split(model.array("modes"))
    for stem, time, expected, row in (
        ("flow", times[17], fields, 17),
        ("modes", 3, modes, 2),
        ("forecast", times[-1] + 2, future, 3),
    ):
        found = read_with_vtk(tmp_path / f"{stem}.xdmf", time)
        for name in fields:
            np.testing.assert_allclose(found[name][1], expected[name][row].ravel(), atol=1e-5)
        np.testing.assert_allclose(
            found["u"][0][:, :2],
            np.stack(np.meshgrid(x, y, indexing="ij"), -1).reshape(-1, 2),
            atol=1e-6,
        )
    np.testing.assert_allclose(
        read_with_vtk(tmp_path / "modes.xdmf", 1)["mean u"][1],
        fields["u"][:70].mean(axis=0).ravel(),
        atol=1e-6,
    )

    again = podleap.open_snapshots(tmp_path / "flow.h5")
    assert (again.interval, again.layout["u"].coordinates) == (0.5, [list(x), list(y)])
    assert np.array_equal(again.fields(slice(None))["w"], fields["w"])
    with h5py.File(tmp_path / "forecast.h5") as file:
        np.testing.assert_allclose(file["t"], times[-1] + 0.5 * np.arange(1, 7))


def test_the_pod_is_shown_before_any_fit(waves_model, toy_model, tmp_path):
    fields = noisy_waves(100)
    np.savez(tmp_path / "flow.npz", t=np.arange(100), **fields)
    command("pod", tmp_path / "flow.npz", "--modes=5", "-o", tmp_path / "pod")
    matrix = np.hstack([values.reshape(100, -1) for values in fields.values()])
    expected = np.linalg.svd(matrix - matrix.mean(axis=0), compute_uv=False)[:5]
    found = json.loads((tmp_path / "pod" / "pod.json").read_text())["singular_values"]
    np.testing.assert_allclose(found, expected, rtol=1e-6)
    basis, run = podleap.compute_pod(fields, 5), podleap.run_hybrid(Toy(), toy_model, until=60)
    assert len(repr(basis)) < 100
    for one in (basis, waves_model, run):
        assert one.plot()._repr_png_().startswith(b"\x89PNG")
