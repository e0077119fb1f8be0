"""One flow, saved as each tool saves it."""

import h5py
import netCDF4
import numpy as np
import pytest
import scipy.io
import scipy.linalg
import torch
import xarray

import podleap
from toy import noisy_waves

FLOW = {name: values.astype(np.float32) for name, values in noisy_waves(12).items()}
U, V = FLOW.values()
T, X, Y = 5 + 0.1 * np.arange(12), np.linspace(0, 1, 9), np.linspace(-1, 1, 7)
MATRIX = np.hstack([U.reshape(12, -1), V.reshape(12, -1)])


def hdf5(path, **arrays):
    with h5py.File(path, "w") as file:
        for name, values in arrays.items():
            file[name] = values
    return path


def plain_hdf5(folder):
    return hdf5(
        folder / "flow.h5",
        **{"run/fields/u": U, "run/fields/v": V.astype(">f8"), "run/Time": T, "mesh": U[0]},
    ), {}


def time_last(folder):
    return hdf5(folder / "flow.h5", q=np.moveaxis([U, V], 1, -1)), {
        "time_axis": -1,
        "component_axis": 0,
        "interval": 0.1,
    }


def file_per_step(folder):
    for n in range(12):
        hdf5(folder / f"out_{n + 1}.h5", u=U[n], v=V[n], time=T[n], x=X, y=Y)
    return folder / "out_*.h5", {}


def expanded_by_the_shell(folder):
    file_per_step(folder)
    return sorted(folder.iterdir()), {}


def group_per_step(folder):
    with h5py.File(folder / "flow.h5", "w") as file:
        for n in range(12):
            file[f"step{5 * n}/u"], file[f"step{5 * n}/v"] = U[n], V[n]
            file[f"step{5 * n}"].attrs["time"] = T[n]
    return folder / "flow.h5", {}


def virtual(folder):
    with h5py.File(hdf5(folder / "flow.h5", t=T, v=V), "a") as file:
        layout = h5py.VirtualLayout(U.shape, U.dtype)
        for rank, part in enumerate((slice(0, 4), slice(4, 9))):
            layout[:, part] = h5py.VirtualSource(
                hdf5(folder / f"p{rank}.h5", u=U[:, part]).name, "u", U[:, part].shape
            )
        file.create_virtual_dataset("u", layout)
    return folder / "flow.h5", {}


def dedalus(folder):
    for number, part in enumerate((slice(0, 5), slice(5, 12)), 9):
        with h5py.File(
            hdf5(
                folder / f"snapshots_s{number}.h5",
                **{"scales/sim_time": T[part], "scales/iteration": T[part]},
            ),
            "a",
        ) as file:
            task = file.create_dataset("tasks/u", data=np.stack([U, V], 1)[part])
            task.attrs["grid_space"] = [True, True]
            for axis, label, line in ((0, "t", None), (2, "x", X), (3, "y", Y)):
                task.dims[axis].label = label
                if line is not None:
                    scale = file.create_dataset(f"scales/{label}_hash_1f", data=line)
                    scale.make_scale(label)
                    task.dims[axis].attach_scale(scale)
    return folder, {}


def the_well(folder, runs=1):
    arrays = {
        "dimensions/time": T,
        "dimensions/x": X,
        "dimensions/y": Y,
        "t1_fields/velocity": [np.stack([U, V], -1)] * runs,
        "t0_fields/wall": U[0],
    }
    with h5py.File(hdf5(folder / "flow.hdf5", **arrays), "a") as file:
        file["dimensions"].attrs["spatial_dims"] = ["x", "y"]
        file["t0_fields/wall"].attrs.update(time_varying=False, sample_varying=False)
    return folder / "flow.hdf5", {}


def matlab_5(folder):
    scipy.io.savemat(
        folder / "flow.mat",
        {
            "piv": {name: np.moveaxis(values, 0, -1) for name, values in FLOW.items()},
            "t": T,
            "note": "jet",
        },
    )
    return folder / "flow.mat", {}


def matlab_73(folder):
    with h5py.File(folder / "flow.mat", "w", userblock_size=512) as file:
        for name, values in (FLOW | {"t": T[None]}).items():
            file.create_dataset(name, data=values.T).attrs["MATLAB_class"] = np.bytes_("double")
    return folder / "flow.mat", {}


def netcdf(folder):
    with netCDF4.Dataset(folder / "flow.nc", "w") as file:
        for name, line in (("x", X), ("time", T), ("y", Y)):
            file.createDimension(name, len(line))
            file.createVariable(name, "f8", name)[:] = line
        for name, values in FLOW.items():
            variable = file.createVariable(name, "f4", ("x", "time", "y"), zlib=True)
            variable.scale_factor = 0.5
            variable[:] = values.swapaxes(0, 1)
    return folder / "flow.nc", {}


def npy(folder):
    np.save(folder / "flow.npy", np.asfortranarray(np.stack([U, V], 1).astype(">f4")))
    return folder / "flow.npy", {"time_axis": 0, "component_axis": 1, "interval": 0.1}


def npy_per_field_and_step(folder):
    for name, values in FLOW.items():
        for n, snapshot in enumerate(values):
            np.save(folder / f"{name}_{n}.npy", snapshot)
    return {name: folder / f"{name}_*.npy" for name in FLOW}, {"time_axis": "none", "interval": 0.1}


def npz(folder):
    np.savez_compressed(folder / "flow.npz", t=T.astype(np.float32), **FLOW)
    return folder / "flow.npz", {}


def raw(folder):
    for n in range(12):
        (folder / f"fld_{100 * n}.bin").write_bytes(
            b"".join(one.astype(">f8").tobytes("F") for one in (U[n], V[n], np.zeros(2)))
        )
    return folder / "fld_*.bin", {
        "fields": "u,v",
        "shape": "9x7",
        "dtype": ">f8",
        "order": "F",
        "trailer": 16,
        "interval": 0.1,
    }


def labelled(_):
    return xarray.Dataset(
        {name: (("time", "x", "y"), values) for name, values in FLOW.items()}, {"time": T, "x": X}
    ).transpose("x", "y", "time"), {}


def tensors(_):
    return {name: torch.tensor(values, requires_grad=True) for name, values in FLOW.items()}, {
        "interval": 0.1
    }


@pytest.mark.parametrize(
    "save",
    [
        plain_hdf5,
        time_last,
        file_per_step,
        expanded_by_the_shell,
        group_per_step,
        virtual,
        dedalus,
        the_well,
        matlab_5,
        matlab_73,
        netcdf,
        npy,
        npy_per_field_and_step,
        npz,
        raw,
        labelled,
        tensors,
    ],
)
def test_every_format_gives_the_same_snapshots(save, tmp_path):
    source, options = save(tmp_path)
    data = podleap.open_snapshots(source, **options)
    assert data.interval == pytest.approx(0.1, rel=1e-6)
    assert list(data.layout.shapes.values()) == [(9, 7), (9, 7)]
    assert np.array_equal(data.read(), MATRIX)
    assert np.array_equal(data.read([1, 4, 5, 6], slice(10, 80)), MATRIX[[1, 4, 5, 6], 10:80])
    expected = np.linalg.svd(MATRIX - MATRIX.mean(axis=0, dtype=float), compute_uv=False)[:6]
    np.testing.assert_allclose(podleap.compute_pod(data, 6).singular_values, expected, rtol=1e-6)

    part = podleap.open_snapshots(source, times="1::3", crop="2:8:2,:5", **options)
    assert part.interval == pytest.approx(0.3, rel=1e-5)
    assert np.array_equal(
        list(part.fields(slice(None)).values()), [U[1::3, 2:8:2, :5], V[1::3, 2:8:2, :5]]
    )


def test_a_recording_can_be_cropped_and_then_only_forecasts(toy_recording):
    whole = podleap.open_snapshots(toy_recording).fields(slice(None))
    part = podleap.open_snapshots(toy_recording, fields="v", times=slice(4, None, 2), crop="1:,::3")
    assert np.array_equal(part.fields(slice(None))["v"], whole["v"][4::2, 1:, ::3])
    assert (part.interval, part.times[0]) == (1.0, 2.5)
    model = podleap.fit(part)
    assert model.ability.startswith("forecast only")
    with pytest.raises(podleap.Error, match="forecast only: it covers only a part"):
        podleap.Coupler(model)


def test_trajectories_stay_apart(tmp_path):
    assert podleap.open_snapshots(the_well(tmp_path, runs=3)[0]).spans == [
        range(12),
        range(12, 24),
        range(24, 36),
    ]
    files = [hdf5(tmp_path / f"run{n}.h5", t=T, **FLOW) for n in (1, 2)]
    assert len(podleap.open_snapshots(files).runs) == 2


def test_stretched_coordinates_give_weights(tmp_path):
    x = X**2
    mesh = np.meshgrid(x, Y, indexing="ij")
    path = hdf5(tmp_path / "flow.h5", t=T, X=mesh[0], Y=mesh[1], u=U)
    steps = np.diff(x)
    areas = np.outer(
        [steps[0], *(steps[1:] + steps[:-1]) / 2, steps[-1]], np.full(7, 1 / 3)
    ).ravel()
    expected = np.linalg.svd(
        (U - U.mean(axis=0, dtype=float)).reshape(12, -1) * np.sqrt(areas), compute_uv=False
    )
    np.testing.assert_allclose(
        podleap.compute_pod(path, 4, dtype="float64").singular_values, expected[:4], rtol=1e-9
    )
    assert (podleap.open_snapshots(path, weighted=False).weights(slice(0, 63)) == 1).all()


def test_points_that_are_always_nan_are_masked():
    fields = noisy_waves(100)
    fields["u"][:, 2:4, 3] = np.nan
    model = podleap.fit(fields, 6, "linear")
    back = model.reconstruct(model.project(fields))
    assert np.array_equal(np.isnan(back["u"]), np.isnan(fields["u"]))
    assert np.nanmax(np.abs(back["u"] - fields["u"])) < 0.1


def test_a_solvers_own_output_trains_a_model_that_leaps():
    from toy import INTERVAL, Toy, exact

    states = np.array([exact(INTERVAL * n) for n in range(200)])
    root = states[:, [[2, 3], [3, 4]]].transpose(0, 3, 4, 1, 2)
    conformation = root @ root
    fields = {"vel": np.moveaxis(states[:, :2], 1, -1), "C": conformation}
    labelled = {
        name: xarray.DataArray(
            values, dims=("t", "x", "y", "component", "Component")[: values.ndim]
        )
        for name, values in fields.items()
    }
    data = podleap.open_snapshots(
        labelled, fields=["u=vel_0", "v=vel_1"], polymer="conformation:C", interval=INTERVAL
    )
    np.testing.assert_allclose(
        data.fields([7])["Sxy"][0, 1, 2], scipy.linalg.sqrtm(conformation[7, 1, 2])[0, 1]
    )
    toy = Toy()
    event = toy.run_to("commit", toy.couple(podleap.fit(data)))
    np.testing.assert_allclose(toy.state, exact(event.time), atol=1e-3)


def with_nan(row):
    values = U.copy()
    values[row, 3, 2] = np.nan
    return values


@pytest.mark.parametrize(
    ("arrays", "options", "message"),
    [
        ({"u": U}, {}, "which axis .* no array of times. Give --time-axis"),
        ({"u": U[:9], "t": T[:9]}, {}, "2 of its axes fit the 9 times. Give --time-axis"),
        (
            {"u": U, "t": np.delete(np.arange(13.0), 4)},
            {},
            "from 3 to 5 at snapshot 4.* missing.* --times",
        ),
        ({"u": U, "t": np.insert(np.arange(11.0), 4, 3)}, {}, "snapshot 4.* repeated.* --interval"),
        ({"u": U, "t": T + 0.03 * (np.arange(12) > 6)}, {}, "snapshot 7.* uneven"),
        ({"u": with_nan(7), "t": T}, {}, r'"u" at \(3, 2\) is NaN in snapshot 7.* --times'),
        ({"u": with_nan(0), "t": T}, {}, r'"u" at \(3, 2\) is NaN in snapshot 0'),
        (
            {"u": with_nan([0, 6, 11]), "t": T},
            {},
            "is NaN in other snapshots but not in snapshot 1",
        ),
        ({"u": U, "v": V[:8]}, {"time_axis": 0}, r"numbers of snapshots differ \(u 12, v 8\)"),
        ({"u": U, "t": T}, {"fields": "u,w"}, 'no field "w". It has u'),
        ({"u": U + 1j, "t": T}, {}, "is complex"),
        ({"u": np.ones((12, 2, 3, 4, 5)), "t": T}, {}, "4 axes besides time.* --component-axis"),
        (
            {"u": U[:, :7], "t": T, "x": Y**3, "y": Y},
            {},
            "could be x,y or y,x. Say which with --axes",
        ),
        ({"u": U, "t": T}, {"crop": "20:"}, "--crop"),
        ({"u": U, "v": V, "t": T}, {"polymer": "log:u,v"}, "--polymer names 2 components"),
    ],
)
def test_doubts_are_named_with_their_cure(arrays, options, message, tmp_path):
    with pytest.raises(podleap.Error, match=message):
        podleap.compute_pod(podleap.open_snapshots(hdf5(tmp_path / "flow.h5", **arrays), **options))


@pytest.mark.parametrize("save", [plain_hdf5, file_per_step, matlab_5, netcdf, npy, npz, raw])
def test_a_truncated_file_is_named(save, tmp_path):
    source, options = save(tmp_path)
    victim = sorted(tmp_path.iterdir())[-1]
    victim.write_bytes(victim.read_bytes()[: 2 * victim.stat().st_size // 3])
    with pytest.raises(podleap.Error, match=f"{victim.name}.*truncated"):
        podleap.open_snapshots(source, **options).read()


def test_missing_files_are_named(tmp_path):
    path, _ = virtual(tmp_path)
    (tmp_path / "p1.h5").unlink()
    with pytest.raises(podleap.Error, match=r"needs p1\.h5"):
        podleap.open_snapshots(path)
    source, options = raw(tmp_path)
    (tmp_path / "fld_400.bin").unlink()
    with pytest.raises(podleap.Error, match=r"from 300 to 500 .* missing"):
        podleap.open_snapshots(source, **options)
