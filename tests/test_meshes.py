"""Meshes as their own libraries write them, and exports as VTK reads them."""

import meshio
import numpy as np
import pytest
import pyvista as pv
from pymech.core import HexaData
from pymech.neksuite import writenek
from pyvista.examples import cells

import podleap
from podleap.export.hdf5 import Target
from podleap.export.products import export_model, export_snapshots
from ranks import on_ranks

TIMES = 2 + 0.25 * np.arange(40)
LINES = {
    "x": np.array([0, 0.4, 1.5, 3]),
    "y": np.array([-1, 0, 0.2, 0.5, 1]),
    "z": np.linspace(0, 2, 3),
}


def wave(points, time):
    x, y, z = np.asarray(points, float).T
    return np.sin(x + 2 * y - time) + 0.3 * np.cos(y - z + 2.3 * time)


def box():
    return pv.RectilinearGrid(*LINES.values()).cast_to_unstructured_grid()


def volumes(grid):
    return grid.compute_cell_sizes()["Volume"]


def check_spectrum(data, points, weights):
    values = np.array([wave(points, time) for time in TIMES])
    expected = np.linalg.svd((values - values.mean(0)) * np.sqrt(weights), compute_uv=False)
    np.testing.assert_allclose(
        podleap.compute_pod(data, 4).singular_values, expected[:4], rtol=1e-6
    )
    assert data.interval == pytest.approx(0.25)


def save_steps(folder, grid, suffix="vtu", stamped=False):
    for number, time in enumerate(TIMES):
        grid.cell_data["p"] = wave(grid.cell_centers().points, time)
        if stamped:
            grid.field_data["TimeValue"] = [time]
        grid.save(folder / f"flow_{number}.{suffix}")
    return folder


def exported(data, folder, time):
    path = folder / "out" / "export.h5"
    (export_model if isinstance(data, podleap.Model) else export_snapshots)(
        data, Target(path, True)
    )
    reader = pv.XdmfReader(path.with_suffix(".xdmf"))
    reader.set_active_time_value(time)
    return reader.read()


@pytest.mark.parametrize("suffix", ["vtu", "vtk"])
def test_a_series_of_vtk_files(suffix, tmp_path):
    data = podleap.open_snapshots(save_steps(tmp_path, box(), suffix, stamped=True))
    check_spectrum(data, box().cell_centers().points, volumes(box()))


def test_a_pvd_series(tmp_path):
    save_steps(tmp_path, box())
    rows = "".join(f'<DataSet timestep="{t}" file="flow_{n}.vtu"/>' for n, t in enumerate(TIMES))
    (tmp_path / "flow.pvd").write_text(
        f'<VTKFile type="Collection"><Collection>{rows}</Collection></VTKFile>'
    )
    for source in (tmp_path, tmp_path / "flow.pvd"):
        check_spectrum(podleap.open_snapshots(source), box().cell_centers().points, volumes(box()))


def test_xdmf_with_values_at_the_corners(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    grid = box().triangulate()
    corners = grid.cells_dict[pv.CellType.TETRA]
    with meshio.xdmf.TimeSeriesWriter("flow.xdmf") as writer:
        writer.write_points_cells(grid.points, [("tetra", corners)])
        for time in TIMES:
            writer.write_data(time, point_data={"p": wave(grid.points, time)})
    weights = np.zeros(grid.n_points)
    np.add.at(weights, corners, np.abs(volumes(grid))[:, None] / 4)
    data = podleap.open_snapshots("flow.xdmf")
    check_spectrum(data, grid.points, weights)
    back = exported(data, tmp_path, TIMES[5])
    assert volumes(back).sum() == pytest.approx(12)
    np.testing.assert_allclose(back.point_data["p"], wave(back.points, TIMES[5]), atol=1e-6)


def test_nek5000(tmp_path):
    nodes = np.array([0, 0.5, 1])
    flow = HexaData(3, 2, (3, 3, 3), (3, 0, 1, 0, 0))
    flow.wdsz, flow.endian = 8, "little"
    for number, time in enumerate(TIMES):
        flow.time, flow.istep = time, number
        for shift, element in enumerate(flow.elem):
            element.pos[:] = np.meshgrid(nodes, nodes, nodes + shift, indexing="ij")[::-1]
            element.pres[0] = wave(element.pos.reshape(3, -1).T, time).reshape(3, 3, 3)
        writenek(str(tmp_path / f"flow0.f{number + 1:05}"), flow)
    (tmp_path / "flow.nek5000").write_text(
        "filetemplate: flow%01d.f%05d\nfirsttimestep: 1\nnumtimesteps: 40\n"
    )
    points = np.concatenate([element.pos.reshape(3, -1).T for element in flow.elem])
    shares = np.einsum("i,j,k", *[[0.25, 0.5, 0.25]] * 3).ravel()
    check_spectrum(podleap.open_snapshots(tmp_path), points, np.tile(shares, 2))


def prisms_and_a_polyhedron():
    angles = np.arange(5) * 2 * np.pi / 5
    ring = np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
    solid = pv.PolyData(ring, [5, 0, 1, 2, 3, 4]).extrude((0, 0, 1), capping=True).clean()
    faces = solid.compute_normals(auto_orient_normals=True).faces
    cell = [len(faces) + 1, solid.n_cells, *faces]
    polyhedron = pv.UnstructuredGrid(cell, [pv.CellType.POLYHEDRON], solid.points)
    return polyhedron.translate((6, 0, 0)) + box()


def plain_cells():
    plain = cells.Wedge(), cells.Pyramid(), cells.Hexahedron()
    return pv.merge(
        [cell.translate((3 * n, 0, 0)) for n, cell in enumerate(plain)]
        + [box().translate((0, 5, 0))]
    )


@pytest.mark.parametrize("make", [box, plain_cells, prisms_and_a_polyhedron])
def test_a_mesh_outlives_a_fit_a_refit_and_an_export(make, tmp_path):
    grid = make()
    data = podleap.open_snapshots(save_steps(tmp_path, grid), interval=0.25)
    back = exported(data, tmp_path, 0.25 * 7)
    assert volumes(back).min() > 0
    assert volumes(back).sum() == pytest.approx(volumes(grid).sum())
    values = wave(grid.cell_centers().points, TIMES[7])
    assert volumes(back) @ back.cell_data["p"] == pytest.approx(volumes(grid) @ values)
    model = podleap.fit(podleap.fit(data, 4, "linear", window=2), forecaster="linear", window=3)
    mode = exported(model, tmp_path, 2)
    assert volumes(mode) @ mode.cell_data["p"] ** 2 == pytest.approx(1, rel=1e-5)


@pytest.mark.parametrize("order", ["xyz", "zyx", "yxz", "xzy", "yx", "xz"])
@pytest.mark.parametrize("direction", [1, -1])
def test_a_grid_keeps_its_axes_and_its_volume(order, direction, tmp_path):
    lines = {name: LINES[name][:: direction if name == "x" else 1] for name in order}
    mesh = dict(zip(order, np.meshgrid(*lines.values(), indexing="ij"), strict=True))
    points = np.stack([mesh.get(name, 0 * mesh["x"]) for name in "xyz"], axis=-1)
    values = np.array([wave(points.reshape(-1, 3), t).reshape(points.shape[:-1]) for t in TIMES])
    back = exported(podleap.open_snapshots({"p": values, "t": TIMES, **lines}), tmp_path, TIMES[3])
    np.testing.assert_allclose(back.point_data["p"], wave(back.points, TIMES[3]), atol=1e-6)
    assert back.compute_cell_sizes()[
        "Volume" if len(order) == 3 else "Area"
    ].sum() == pytest.approx(12 if len(order) == 3 else 6)
    assert podleap.open_snapshots(tmp_path / "out" / "export.h5").layout["p"].axes == list(order)


def record_cloud(comm, path):
    points = np.random.default_rng(0).random((50, 3)) * [1, 1, 0]
    mine = np.random.default_rng(1).permutation(50)[comm.rank :: comm.size].copy()
    recorder, values = podleap.Recorder(path, comm=comm, interval=0.25), np.zeros(len(mine))
    recorder.bind("p", values, indices=mine)
    recorder.set_coordinates("p", points[mine, :2].T.tolist())
    for time in TIMES:
        values[:] = wave(points[mine], time)
        recorder.record(time)


def test_a_solvers_points_reach_paraview(tmp_path):
    on_ranks(3, record_cloud, tmp_path / "recording")
    data = podleap.open_snapshots(tmp_path / "recording")
    back = exported(data, tmp_path, TIMES[9])
    np.testing.assert_allclose(back.point_data["p"], wave(back.points, TIMES[9]), atol=1e-6)
    assert np.ptp(back.points[:, 1]) > 0.9
    mode = exported(podleap.fit(data, 4, "linear", window=2), tmp_path, 1)
    assert np.array_equal(mode.points, back.points)


def test_what_vtk_only_logs_is_an_error(tmp_path):
    victim = save_steps(tmp_path, box()) / "flow_7.vtu"
    victim.write_bytes(victim.read_bytes()[:900])
    with pytest.raises(podleap.Error, match=r"flow_7\.vtu"):
        podleap.open_snapshots(tmp_path).read()


def test_a_mesh_that_moves_is_refused(tmp_path):
    moved = pv.read(save_steps(tmp_path, box()) / "flow_7.vtu").translate((0.1, 0, 0))
    moved.save(tmp_path / "flow_7.vtu")
    with pytest.raises(podleap.Error, match=r"flow_7\.vtu has another mesh"):
        podleap.open_snapshots(tmp_path).read()


def test_a_symmetric_tensor_is_a_polymer(tmp_path):
    grid = box()
    for number in range(3):
        grid.cell_data["sigma"] = np.tile(
            -0.5 * np.array([3, 4, 5, 0.1, 0.2, 0.3]), (grid.n_cells, 1)
        )
        grid.save(tmp_path / f"flow_{number}.vtu")
    data = podleap.open_snapshots(tmp_path, polymer="stress:sigma", modulus=-0.5)
    found = data.layout.conformation(data.fields([1]))
    expected = {"Cxx": 4, "Cyy": 5, "Czz": 6, "Cxy": 0.1, "Cyz": 0.2, "Cxz": 0.3}
    assert {name: values[0, 0] for name, values in found.items()} == pytest.approx(expected)
