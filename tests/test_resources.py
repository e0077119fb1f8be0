"""Threads and int16 modes, on a flow large enough for both to take effect."""

import os
import signal
import sys

import numpy as np
import pytest

import podleap
from ranks import INSTRUCTION_SETS, run
from toy import Toy

SHAPE = (37, 41, 53)


@pytest.fixture(scope="module")
def large():
    rng = np.random.default_rng(0)
    # Amplitudes over six decades, which only a scale for each block can follow.
    shapes = rng.normal(size=(14, *SHAPE)) * np.logspace(0, -6, SHAPE[0])[:, None, None]
    series = np.sin(np.outer(np.arange(90), rng.uniform(0.2, 1, 14)))
    return podleap.fit({"q": np.tensordot(series, shapes, 1), "t": np.arange(90)}, 14, "linear")


@pytest.mark.parametrize("name", INSTRUCTION_SETS)
@pytest.mark.parametrize(("compact", "tolerance"), [(False, 1e-6), (True, 1e-4)])
@pytest.mark.parametrize("order", "CF")
def test_projection_and_reconstruction_match_numpy(
    large, name, compact, tolerance, order, monkeypatch
):
    monkeypatch.setenv("PODLEAP_INSTRUCTION_SET", name)
    coefficients, modes = np.random.default_rng(1).normal(size=(19, 14)), large.array("modes")
    exact = (large.array("mean") + coefficients @ modes).reshape(19, *SHAPE)
    for threads in (1, 3):
        model = podleap.load(large, threads=threads, compact_modes=compact)
        found = model.project({"q": np.asarray(exact, order=order)})
        assert np.abs(found - coefficients).max() < tolerance * np.abs(coefficients).max()
        assert model.project({"q": exact[4]}) == pytest.approx(found[4], abs=1e-5)
        error = np.abs(model.reconstruct(coefficients, "float64")["q"] - exact)
        assert error.max() < tolerance * np.abs(exact).max()
        if order == "C":
            assert error[:, -1].max() < 10 * tolerance * np.abs(exact[:, -1]).max()


@pytest.fixture(scope="module")
def pressure():
    """Weighted, and with a mean that float32 rounds by 1% of the fluctuation."""
    rng = np.random.default_rng(0)
    series = np.sin(np.outer(np.arange(60), rng.uniform(0.2, 1, 5)))
    values = (
        1e5 + rng.normal(size=(70, 90)) + np.tensordot(series, rng.normal(size=(5, 70, 90)), 1) / 4
    )
    x, y = np.linspace(1, 2, 70) ** 2, np.arange(90.0)
    return podleap.fit({"x": x, "y": y, "t": np.arange(60.0), "p": values}, 5, "linear"), values


@pytest.mark.parametrize("name", INSTRUCTION_SETS)
@pytest.mark.parametrize(("compact", "tolerance"), [(False, 1e-6), (True, 1e-4)])
@pytest.mark.parametrize("rows", [7, slice(19), slice(None, None, -5)], ids=str)
def test_float32_in_place_loses_nothing_of_a_large_mean(
    pressure, name, compact, tolerance, rows, monkeypatch
):
    monkeypatch.setenv("PODLEAP_INSTRUCTION_SET", name)
    model, values = podleap.load(pressure[0], compact_modes=compact), pressure[1].astype(np.float32)
    mean, modes, given = model.array("mean")[0], model.array("modes"), values[rows]
    flat = given.reshape(*given.shape[:-2], -1)
    expected = (flat - mean) * model.array("weights")[0] @ modes.T
    assert np.abs(model.project({"p": given}) - expected).max() < tolerance * np.abs(expected).max()
    model.reconstruct(expected, out={"p": given})
    np.testing.assert_allclose(given.reshape(flat.shape), mean + expected @ modes, rtol=1.2e-7)
    given[..., 3, 5] = np.inf
    with pytest.raises(podleap.Error, match=r"at \(3, 5\) is inf"):
        model.project({"p": given})


def test_threads_leave_an_ensemble_as_it_is(waves):
    path = podleap.fit(waves, 6, "pod-dl", window=16, epochs=1)
    history = path.array("coefficients")[:16]
    one, three = (
        podleap.load(path, threads=n).rollout(history, 60, seed=1, members=7) for n in (1, 3)
    )
    assert np.array_equal(one, three)
    assert one[0, -1] != pytest.approx(one[-1, -1], abs=1e-3)


def test_threads_sleep_between_calls_survive_a_fork_and_end_with_their_model(large):
    program = """
import os, sys, time, numpy as np, podleap
count = lambda: len(os.listdir("/proc/self/task"))
model, before = podleap.load(sys.argv[1], threads=3), count()
history = np.ones((3000, model.window, model.modes))
expected = model.rollout(history, 40)
assert count() == before + 2
began = time.process_time()
time.sleep(0.3)
assert time.process_time() - began < 0.1
if (child := os.fork()) == 0:
    same = np.array_equal(model.rollout(history, 40), expected)
    del model
    os._exit(0 if same else 1)
assert os.waitpid(child, 0)[1] == 0
del model
time.sleep(0.1)
assert count() == before
"""
    run(sys.executable, "-c", program, large.path, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"})


def test_a_coupler_leaps_with_compact_modes(toy_model):
    states = []
    for compact in (False, True):
        toy = Toy()
        coupler = toy.couple(toy_model, compact_modes=compact, threads=2, leap_snapshots=8)
        toy.run_to("leap", coupler)
        states.append(toy.state)
    assert 0 < np.abs(states[0] - states[1]).max() < 1e-3
    with pytest.raises(podleap.Error, match="during probation"):
        coupler.set("compact_modes", False)


def test_bad_resources_and_outputs_are_named(waves_model):
    with pytest.raises(podleap.Error, match='"threads" is "0"'):
        podleap.load(waves_model, threads=0)
    out = waves_model.reconstruct(np.zeros((3, 6)))
    with pytest.raises(podleap.Error, match="for each snapshot"):
        waves_model.reconstruct(np.zeros((2, 6)), out=out)
    with pytest.raises(podleap.Error, match="float32 or float64"):
        waves_model.reconstruct(np.zeros((3, 6)), out=out | {"u": out["u"].astype(int)})


def test_a_nan_in_fortran_order_is_placed(large):
    field = np.zeros(SHAPE, order="F")
    field[30, 2, 17] = np.nan
    with pytest.raises(podleap.Error, match=r"at \(30, 2, 17\) is NaN"):
        podleap.load(large).project({"q": field})


def test_points_may_be_listed_anew_in_another_order():
    values = np.sin(np.arange(9) - 0.3 * np.arange(80)[:, None])
    model = podleap.fit(podleap.open_snapshots({"q": values}, interval=1), 2, "linear")
    coupler = podleap.Coupler(model)
    for time in range(3):
        order = np.random.default_rng(time).permutation(9)
        coupler.bind("q", values[time, order], indices=order)
        expected = (values[time] - model.array("mean")) @ model.array("modes").T
        np.testing.assert_allclose(coupler.advance(time).coefficients, expected, atol=1e-6)


@pytest.mark.parametrize("seed", [None, 1])
def test_ctrl_c_stops_a_long_rollout(waves, seed):
    model = podleap.fit(waves, 6, "pod-dl", window=32, epochs=1)
    history = model.array("coefficients")[:32]
    whole = model.rollout(history, 2200)
    np.testing.assert_allclose(model.rollout(whole[2008:2040], 20), whole[2040:2060], atol=1e-4)
    signals = []

    def stop_at_the_third(*_):  # Signals that wait until the call has ended arrive as one.
        signals.append(1)
        if len(signals) == 3:
            raise KeyboardInterrupt

    previous = signal.signal(signal.SIGVTALRM, stop_at_the_third)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.3, 0.1)
    try:
        with pytest.raises(KeyboardInterrupt):
            model.rollout(history, 10**7, seed=seed)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)


def test_a_rank_opens_few_files_to_start(large, tmp_path):
    (tmp_path / "count.c").write_text("""
        #define _GNU_SOURCE
        #include <fcntl.h>
        #include <stdio.h>
        #include <stdlib.h>
        #include <string.h>
        #include <sys/syscall.h>
        #include <unistd.h>
        int open(const char* path, int flags, ...) {
          if (strstr(path, getenv("MODEL")))
            fprintf(stderr, "opens %s %s\\n", getenv("PMI_RANK"), path);
          return syscall(SYS_openat, AT_FDCWD, path, flags, 0666);
        }""")
    run("cc", "-shared", "-fPIC", "-U_FORTIFY_SOURCE", "count.c", "-o", "count.so", cwd=tmp_path)
    program = f"""
import os, numpy as np, podleap
from mpi4py.MPI import COMM_WORLD as comm
coupler = podleap.Coupler(os.environ["MODEL"], comm)
coupler.bind("q", part := np.zeros({SHAPE})[10 * comm.rank :][:10], offset=(10 * comm.rank, 0, 0))
coupler.check()
"""
    environment = os.environ | {"MODEL": str(large.path), "LD_PRELOAD": str(tmp_path / "count.so")}
    lines = run(sys.executable, "-c", program, ranks=4, env=environment).stderr
    assert all(0 < lines.count(f"opens {rank} ") <= 5 for rank in (1, 2, 3)), lines
