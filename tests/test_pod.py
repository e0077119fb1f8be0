import numpy as np
import pytest

import podleap
from ranks import INSTRUCTION_SETS, on_ranks


def with_spectrum(values, snapshots, points, mean=0.0):
    rng = np.random.default_rng(0)
    left = rng.normal(size=(snapshots, len(values)))
    left = np.linalg.qr(left - left.mean(axis=0))[0]
    return mean + left * values @ np.linalg.qr(rng.normal(size=(points, len(values))))[0].T


CASES = {
    "gentle": with_spectrum(np.arange(1, 120) ** -0.5, 120, 5000).astype(np.float32),
    "steep": with_spectrum(np.logspace(0, -12, 118), 120, 5000),
    "steep, float32": with_spectrum(np.logspace(0, -12, 118), 120, 5000).astype(np.float32),
    "large mean": with_spectrum(np.logspace(0, -4, 40), 120, 3000, mean=1e5),
    "gentle, large": with_spectrum(np.arange(1, 200) ** -0.5, 200, 9000, mean=0.3).astype(
        np.float32
    ),
    "steep, large": with_spectrum(np.logspace(0, -20, 199), 200, 9000),
    "steep, large, float32": with_spectrum(np.logspace(0, -20, 199), 200, 9000, mean=0.01).astype(
        np.float32
    ),
    "steep where no sample falls": np.hstack(
        [
            with_spectrum(np.logspace(3, -1, 20), 200, 30),
            with_spectrum(np.linspace(0.2, 0.1, 199), 200, 9000),
        ]
    ),
    "more snapshots than points": with_spectrum(np.logspace(0, -4, 40), 900, 60, mean=3),
}


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("memory", ["1M", "1G"])
def test_the_pod_matches_an_svd(name, memory):
    snapshots = CASES[name].astype(float)
    centred = snapshots - snapshots.mean(axis=0)
    basis = podleap.compute_pod({"q": CASES[name]}, 40, memory=memory)
    expected = np.linalg.svd(centred, compute_uv=False)
    np.testing.assert_allclose(basis.singular_values, expected[:40], rtol=1e-6)
    np.testing.assert_allclose(basis.modes.astype(float) @ basis.modes.T, np.eye(40), atol=1e-5)
    np.testing.assert_allclose(basis.coefficients, centred @ basis.modes.T, atol=1e-6 * expected[0])
    np.testing.assert_allclose(
        basis.energy, np.cumsum(expected**2)[:40] / np.sum(expected**2), rtol=1e-6
    )
    np.testing.assert_allclose(basis.variance, centred.var(axis=0), rtol=1e-5)


LONG = {
    "gentle": np.arange(1, 800) ** -0.8,
    "steep": np.logspace(0, -4 * 799 / 25, 799) + 1e-7,
    "flat": np.linspace(1, 0.5, 799),
    "twenty equal": np.append(np.ones(20), 0.5 * np.arange(1, 700) ** -0.8),
    "low rank": np.array([3.0, 3, 1]),
}


def long_pod(comm, name="gentle", dtype="float32", scale=1, **options):
    snapshots = (scale * with_spectrum(LONG[name], 1500, 1200, mean=0.01)).astype(dtype)
    basis = podleap.compute_pod({"q": snapshots}, comm=comm, dtype=dtype, **options)
    return snapshots, basis.singular_values, basis.coefficients, basis.modes, basis.energy


@pytest.mark.parametrize(
    ("name", "options"),
    [(name, {}) for name in LONG]
    + [
        ("gentle", more)
        for more in ({"memory": "1M"}, {"dtype": "float64"}, {"scale": 1e-20}, {"scale": 1e15})
    ],
)
def test_the_pod_of_many_snapshots_matches_an_svd(name, options):
    snapshots, values, coefficients, modes, energy = long_pod(None, name, **options)
    centred, count = snapshots - snapshots.mean(axis=0, dtype=float), min(25, len(LONG[name]))
    expected = np.linalg.svd(centred, compute_uv=False)
    np.testing.assert_allclose(values, expected[:count], rtol=1e-11 if "dtype" in options else 1e-6)
    np.testing.assert_allclose(modes.astype(float) @ modes.T, np.eye(count), atol=1e-5)
    np.testing.assert_allclose(coefficients, centred @ modes.T, atol=1e-6 * expected[0])
    np.testing.assert_allclose(
        energy, np.cumsum(expected**2)[:count] / np.sum(expected**2), rtol=1e-6
    )


@pytest.mark.parametrize("instruction_set", INSTRUCTION_SETS)
@pytest.mark.parametrize("shape", [(1, 1), (13, 5), (131, 2051), (700, 331)])
def test_skinny_products_match_numpy(instruction_set, shape, monkeypatch):
    monkeypatch.setenv("PODLEAP_INSTRUCTION_SET", instruction_set)
    rng = np.random.default_rng(0)
    large = rng.integers(-9, 9, shape).astype(np.float32)
    for transposed, left in ((False, large), (True, large.T)):
        small = rng.integers(-9, 9, (left.shape[1], 48)).astype(np.float32)
        sums = np.ones((len(left), 48), np.float32)
        podleap._core.SnapshotProducts(3).add_skinny(large, transposed, small, sums)
        assert np.array_equal(sums, 1 + left @ small)


def test_many_snapshots_on_two_ranks_and_by_energy():
    _, values, coefficients, _, energy = long_pod(None)
    np.testing.assert_allclose(on_ranks(2, long_pod)[1][2], coefficients, atol=1e-5 * values[0])
    assert len(long_pod(None, energy=energy[10] + 1e-5, memory="1M")[1]) == 12


def test_a_low_rank_gives_fewer_modes_and_energy_picks_the_fewest():
    data = {"q": with_spectrum(np.array([3.0, 2, 1]), 50, 200)}
    assert len(podleap.compute_pod(data, 25).singular_values) == 3
    assert [
        len(podleap.compute_pod(data, energy=share).modes) for share in (0.6, 0.65, 0.95, 1)
    ] == [1, 2, 3, 3]
    with pytest.raises(podleap.Error, match="all the same"):
        podleap.compute_pod({"q": np.ones((9, 20))})


def test_groups_get_equal_variance_but_a_steady_one_stays_small():
    rng = np.random.default_rng(0)
    fields = {
        "u": rng.normal(size=(50, 30)),
        "p": 1e3 * rng.normal(size=(50, 30)),
        "rho": 1 + 1e-7 * rng.normal(size=(50, 30)),
    }
    layout = podleap.compute_pod(
        podleap.open_snapshots(fields, group=["a=u", "b=p", "c=rho"])
    ).layout
    scaled = {
        name: values.var(axis=0).sum() * layout[name].scale ** 2 for name, values in fields.items()
    }
    assert [scaled["u"], scaled["p"]] == pytest.approx([1, 1])
    assert scaled["rho"] < 1e-6
    assert podleap.compute_pod(fields).layout["p"].scale == 1


def pods(comm):
    bases = [podleap.compute_pod({"q": snapshots}, 20, comm=comm) for snapshots in CASES.values()]
    return [(basis.singular_values, basis.coefficients, basis.modes) for basis in bases]


@pytest.mark.parametrize("count", [2, 3])
def test_ranks_agree_signs_included(count):
    for (values, coefficients, modes), *parts in zip(
        pods(None), *on_ranks(count, pods), strict=True
    ):
        np.testing.assert_allclose(parts[-1][0], values, rtol=1e-6)
        np.testing.assert_allclose(parts[-1][1], coefficients, atol=1e-5 * values[0])
        np.testing.assert_allclose(np.hstack([part[2] for part in parts]), modes, atol=1e-4)
