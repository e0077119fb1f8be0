"""Random layouts and partitions of a host's memory, against NumPy on whole fields."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import podleap
from ranks import on_ranks

SHAPES = {"line": (37,), "plane": (61, 43), "box": (4, 5, 6)}


@pytest.fixture(scope="module")
def flow(tmp_path_factory):
    rng = np.random.default_rng(0)
    fields = {name: 10 + rng.normal(size=(30, *shape)) for name, shape in SHAPES.items()}
    weights = {name: rng.uniform(0.5, 2, shape) for name, shape in SHAPES.items()}
    folder = tmp_path_factory.mktemp("layouts")
    recorder = podleap.Recorder(folder / "recording", interval=1, dtype="float64")
    for time in range(30):
        for name, values in fields.items():
            recorder.bind(name, values[time], weights=weights[name], group=name)
        recorder.record(time)
    return fields, weights, podleap.fit(folder / "recording", 7, "linear", output=folder / "model")


def laid_out(values, rng, dtype):
    """The same values amid halos and other components, with the axes in any order and sense."""
    order, halo, components = rng.permutation(values.ndim), rng.integers(3), rng.integers(1, 4)
    memory = np.full((*(np.take(values.shape, order) + 2 * halo), components), np.nan, dtype)
    inner = memory[
        (*(slice(halo, halo + values.shape[axis]) for axis in order), rng.integers(components))
    ]
    view = inner.transpose(np.argsort(order))[:: rng.choice([1, -1])]
    view[...] = values
    return view


def numpy_projection(model, fields, weights):
    metric = np.concatenate(
        [weights[name].ravel() * field.scale**2 for name, field in model.layout.items()]
    )
    state = np.concatenate(
        [fields[name].reshape(-1, field.size) for name, field in model.layout.items()], axis=1
    )
    return (state - model.array("mean")) * metric @ model.array("modes").T


@given(st.integers(0, 2**32), st.sampled_from([np.float32, np.float64]))
@settings(max_examples=40)
def test_projection_and_reconstruction_match_numpy(flow, seed, dtype):
    fields, weights, model = flow
    rng = np.random.default_rng(seed)
    views = {name: laid_out(values[: 1 + seed % 5], rng, dtype) for name, values in fields.items()}
    coefficients = model.project(views)
    np.testing.assert_allclose(coefficients, numpy_projection(model, views, weights), atol=2e-6)

    expected = model.layout.split(model.array("mean") + coefficients @ model.array("modes"))
    model.reconstruct(coefficients, out=views)
    for name, view in views.items():
        np.testing.assert_allclose(view, expected[name], atol=3e-6)
        assert np.isfinite(view.base).sum() == view.size


def partition(shape, ranks, rng):
    """Each rank's points: a slab, a pencil or an unsorted list. Some may own nothing."""
    if len(shape) == 1 and rng.random() < 0.7:
        return np.split(
            rng.permutation(shape[0]), np.sort(rng.integers(0, shape[0] + 1, ranks - 1))
        )
    counts = np.ones(len(shape), int)
    for factor in (2, 2) if ranks == 4 else (ranks,):
        counts[rng.integers(len(shape))] *= factor
    edges = [
        [0, *np.sort(rng.integers(0, extent + 1, count - 1)), extent]
        for extent, count in zip(shape, counts, strict=True)
    ]
    boxes = list(
        itertools.product(*([slice(*pair) for pair in itertools.pairwise(line)] for line in edges))
    )
    return [boxes[n] for n in rng.permutation(ranks)]


def check_partitions(world, fields, weights, path, folder):
    model, checked = podleap.load(path), []

    @given(st.integers(0, 2**32), st.integers(1, 4))
    @settings(max_examples=40, derandomize=True, database=None, deadline=None, phases=["generate"])
    def check(seed, ranks):
        comm = world.Split(world.rank < ranks, -world.rank)
        if world.rank >= ranks:
            return
        rng, own = np.random.default_rng(seed), np.random.default_rng(seed + comm.rank + 1)
        parts = {name: partition(shape, ranks, rng)[comm.rank] for name, shape in SHAPES.items()}
        recording = folder / f"{len(checked)}-{world.rank - ranks + comm.rank + 1}-{seed}-{ranks}"
        recorder = podleap.Recorder(comm.bcast(recording), comm, interval=1, dtype="float64")
        coupler = podleap.Coupler(path, comm)
        for time in range(2):  # New memory each time.
            for host, (name, part) in itertools.product((recorder, coupler), parts.items()):
                place = (
                    {"offset": [one.start for one in part]}
                    if isinstance(part, tuple)
                    else {"indices": part}
                )
                host.bind(
                    name,
                    laid_out(fields[name][time][part], own, np.float64),
                    weights=laid_out(weights[name][part], own, np.float64),
                    **place,
                )
            recorder.record(time)
            expected = numpy_projection(
                model, {name: values[time] for name, values in fields.items()}, weights
            )
            np.testing.assert_allclose(coupler.advance(time).coefficients, expected, atol=2e-6)
        stored = podleap.open_snapshots(comm.bcast(recording))
        for name, values in stored.fields(slice(None)).items():
            assert np.array_equal(values, fields[name][:2])
            assert np.array_equal(stored.weights(stored.layout[name].points), weights[name].ravel())
        checked.append(seed)

    check()
    return len(checked)


def test_any_partition_on_any_communicator_agrees_with_numpy(flow, tmp_path):
    fields, weights, model = flow
    assert on_ranks(4, check_partitions, fields, weights, model.path, tmp_path)[0] == 40
