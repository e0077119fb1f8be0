"""One flow, saved as each tool saves it. Each function returns a source and its options."""

import h5py
import netCDF4
import numpy as np
import scipy.io
import scipy.linalg
import torch
import xarray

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


SAVERS = [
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
]
