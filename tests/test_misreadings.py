"""Ordinary files that are easy to misread."""

import h5py
import netCDF4
import numpy as np
import pytest
import scipy.io
import xarray

import podleap
from podleap.cli.info import describe_notes
from saved_flows import FLOW, MATRIX, T, U, V, X, Y, dedalus, hdf5, the_well
from toy import noisy_waves

read = podleap.open_snapshots


def dataset(times=T, **attributes):
    fields = {name: (("time", "x", "y"), values) for name, values in FLOW.items()}
    return xarray.Dataset(fields, {"time": ("time", times, attributes), "x": X, "y": Y})


@pytest.mark.parametrize("name", ["T", "Z"])
def test_a_field_may_be_called_like_an_axis(name):
    data = read({"u": U, name: V, "time": T})
    assert (list(data.layout), data.interval) == (["u", name], 0.1)


def test_a_line_called_t_is_the_time_or_a_temperature(tmp_path):
    assert read({"u": U, "T": T}).interval == 0.1
    for n in range(4):
        hdf5(tmp_path / f"{n}.h5", T=X + n, u=X * n, time=0.5 * n)
    assert list(read(tmp_path).layout) == ["T", "u"]


def test_a_masked_array_keeps_its_mask():
    data = read({"u": np.ma.array(U, mask=np.broadcast_to(Y > 0.5, U.shape))})
    assert np.array_equal(data.mask(slice(0, 7)), Y > 0.5)


def test_a_list_of_frames_needs_a_word():
    with pytest.raises(podleap.Error, match="snapshots or runs"):
        read(list(U))
    assert np.array_equal(read(list(U), time_axis="none").read(), MATRIX[:, :63])


def test_time_folders_with_exponents(tmp_path):
    for n in range(12):
        (folder := tmp_path / f"{(n + 1) * 2.5e-5:g}").mkdir()
        np.save(folder / "U.npy", U[n])
    data = read(tmp_path / "*" / "U.npy", time_axis="none")
    assert np.array_equal(data.read(), MATRIX[:, :63])
    assert data.interval == 2.5e-5


@pytest.mark.parametrize("pattern", ["{name}/{n}", "{name}_{n:04}", "steps/{n}/{name}"])
def test_an_array_for_each_step(pattern, tmp_path):
    arrays = {
        pattern.format(name=name, n=n): one[n] for name, one in FLOW.items() for n in range(12)
    }
    assert np.array_equal(
        read(hdf5(tmp_path / "flow.h5", **arrays), time_axis="none").read(), MATRIX
    )


def test_links_scales_and_a_file_that_is_open(tmp_path):
    hdf5(tmp_path / "other.h5", v=V)
    with h5py.File(hdf5(tmp_path / "flow.h5", u=U, t=T, radius=Y**3), "a") as file:
        file["v"], file["a_copy"] = h5py.ExternalLink("other.h5", "v"), h5py.SoftLink("/u")
        file["radius"].make_scale()
        file["u"].dims[2].attach_scale(file["radius"])
    with h5py.File(tmp_path / "other.h5", "a") as file:
        file.create_dataset("radius", data=Y**3).make_scale()
        file["v"].dims[2].attach_scale(file["radius"])
    with h5py.File(tmp_path / "flow.h5") as file:
        data = read(tmp_path / "flow.h5")
        assert np.array_equal(data.read(), MATRIX)
        assert np.array_equal(file["u"], U), "it is still open"
    np.testing.assert_allclose(data.weights(slice(0, 7)), np.gradient(Y**3))
    (tmp_path / "other.h5").unlink()
    with pytest.raises(podleap.Error, match='link "v" leads nowhere'):
        read(tmp_path / "flow.h5")


@pytest.mark.parametrize("save", ["to_netcdf", "to_zarr", None])
def test_cf_bounds_and_measures(save, tmp_path):
    flow = dataset(bounds="time_bnds", units="hours since 2020-01-01")
    flow["time_bnds"], flow["cell"] = (
        (("time", "nv"), np.c_[T, T + 0.1]),
        (("x", "y"), 2 + U[0] ** 2),
    )
    flow["u"].attrs["cell_measures"] = "area: cell"
    if save:
        path = tmp_path / ("flow.nc" if save == "to_netcdf" else "flow.zarr")
        getattr(flow, save)(path, **({"consolidated": False} if save == "to_zarr" else {}))
    data = read(path if save else flow)
    assert (sorted(data.layout), data.interval) == (["u", "v"], 0.1)
    assert np.array_equal(data.fields(slice(None))["v"], V)
    np.testing.assert_allclose(data.weights(data.layout["u"].points), 2 + U[0].ravel() ** 2)
    assert "time_bnds" in "".join(describe_notes(data))


def test_files_with_their_own_origins_of_time(tmp_path):
    dataset(np.arange(12.0), units="hours since 2020-01-01").to_netcdf(tmp_path / "1.nc")
    dataset(60 * np.arange(12.0), units="minutes since 2020-01-01 12:00").to_netcdf(
        tmp_path / "2.nc"
    )
    np.testing.assert_allclose(read(tmp_path).times, np.arange(24))


def test_netcdf_that_is_cut_short_or_unwritten(tmp_path):
    dataset().to_netcdf(
        path := tmp_path / "flow.nc", format="NETCDF3_64BIT", unlimited_dims=["time"]
    )
    assert np.array_equal(read(path).read(), MATRIX)
    whole = path.read_bytes()
    path.write_bytes(whole[:-40])
    with pytest.raises(podleap.Error, match="truncated"):
        read(path).read()
    path.write_bytes(whole)
    with netCDF4.Dataset(path, "a") as file:
        file["time"][12] = T[-1] + 0.1
    with pytest.raises(podleap.Error, match="NaN in snapshot 12"):
        read(path).read()


def test_dedalus_cut_short_by_a_kill(tmp_path):
    dedalus(tmp_path)
    with h5py.File(tmp_path / "snapshots_s10.h5", "a") as file:
        file["tasks/w"], file["tasks/c"] = U[5:11], U[5:]
        file["tasks/c"].attrs["grid_space"] = [False, True]
        for axis, label in zip(file["tasks/w"].dims, "txy", strict=True):
            axis.label = label
    with pytest.raises(podleap.Error, match="spectral coefficients"):
        read(tmp_path / "snapshots_s10.h5")
    with pytest.raises(podleap.Error, match=r"w 6.* killed"):
        read(tmp_path / "snapshots_s10.h5", fields="u,w")
    assert len(read(tmp_path / "snapshots_s10.h5", fields="u,w", times=":6")) == 6


def test_the_wells_trajectories_keep_their_own_times(tmp_path):
    the_well(tmp_path)[0].rename(tmp_path / "first.hdf5")
    path, _ = the_well(tmp_path, runs=2)
    with h5py.File(path, "a") as file:
        del file["dimensions/time"]
        file["dimensions/time"] = [T, T + 9]
    assert [run.times[0] for run in read(tmp_path).runs] == [5, 5, 14]


def test_a_planar_tensor_and_its_zz():
    tensor = xarray.DataArray(
        np.tile([[4.0, 0], [0, 9]], (3, 5, 1, 1)), dims=("t", "x", "component", "Component")
    )
    data = read({"C": tensor, "c_zz": np.full((3, 5), 16.0)}, polymer="conformation:C,c_zz")
    assert data.read([0])[0, ::5].tolist() == [2, 0, 3, 4]


@pytest.mark.parametrize("order", ["C", "F"])
def test_a_matrix_of_points_by_time_takes_a_shape(order, tmp_path):
    scipy.io.savemat(tmp_path / "wake.mat", {"u": np.stack([one.ravel(order) for one in U], 1)})
    data = read(tmp_path / "wake.mat", time_axis=1, shape="9,7", order=order, crop="2:,1::2")
    assert np.array_equal(data.fields(slice(None))["u"], U[:, 2:, 1::2])


def test_a_stretched_grid_is_never_lost():
    assert np.ptp(read({"u": U[..., None], "t": T, "x": X**2, "y": Y}).weights(slice(0, 63))) > 0
    for arrays in ({"u": np.stack([U, V], -1), "x": X**2, "y": Y}, {"u": U, "x": X, "r": Y**3}):
        with pytest.raises(podleap.Error, match=r"stretched grid.* --axes"):
            read(arrays | {"t": T})
    data = read({"u": U, "t": T, "r": Y**3}, axes="-,r")
    np.testing.assert_allclose(data.weights(slice(0, 7)), np.gradient(Y**3))


def test_weights_of_ones_own(tmp_path):
    np.save(tmp_path / "volumes.npy", weights := 1 + U[0] ** 2)
    for given in ("volume", weights, tmp_path / "volumes.npy"):
        data = read({"u": U, "t": T, "volume": weights}, weights=given, crop="1:")
        assert np.array_equal(data.weights(slice(0, 56)), weights[1:].ravel())


@pytest.mark.parametrize(
    "options",
    [
        {"dtype": "f4"},
        {"header": 4},
        {"order": "F"},
        {"modulus": 2},
        {"columns": "x,u"},
        {"shape": "5,5", "order": "C"},
        {"weights": "w"},
        {"valid": "w"},
    ],
)
def test_no_option_is_ignored(options, toy_recording, tmp_path):
    for source in (hdf5(tmp_path / "flow.h5", t=T, **FLOW), FLOW, toy_recording):
        with pytest.raises(podleap.Error, match=f"--{next(iter(options))}"):
            read(source, **options)


def test_a_model_remembers_how_its_data_was_read(tmp_path):
    flow = np.moveaxis(list(noisy_waves(600).values()), 1, -1)
    np.save(path := tmp_path / "flow.npy", flow)
    data = read(
        path,
        time_axis=-1,
        component_axis=0,
        interval=0.1,
        times=slice(1, None, 2),
        crop=[slice(1, None)],
    )
    model = podleap.fit(data, 4, "linear")
    again, direct = (podleap.evaluate(model, one, steps=5) for one in (path, data))
    assert np.array_equal(again["results"]["linear"]["eps"], direct["results"]["linear"]["eps"])


@pytest.mark.parametrize("points", [20, 200])
def test_a_steady_field_has_no_modes(points):
    with pytest.raises(podleap.Error, match="all the same"):
        podleap.compute_pod({"u": np.full((50, points), 0.1)}, modes=3)
