import numpy as np
import pytest
import scipy.io
import scipy.linalg
import xarray

import podleap
from saved_flows import (
    FLOW,
    MATRIX,
    SAVERS,
    T,
    U,
    V,
    X,
    Y,
    file_per_step,
    hdf5,
    matlab_5,
    netcdf,
    npy,
    npz,
    plain_hdf5,
    raw,
    the_well,
    virtual,
)
from toy import INTERVAL, Toy, exact, noisy_waves


@pytest.mark.parametrize("save", SAVERS)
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
