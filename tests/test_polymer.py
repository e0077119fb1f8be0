"""Every polymer variable, against SciPy's matrix functions."""

import numpy as np
import pytest
import scipy.linalg
from hypothesis import given
from hypothesis import strategies as st

import podleap

COMPONENTS = {"xx": (0, 0), "xy": (1, 0), "yy": (1, 1), "zz": (2, 2), "xz": (2, 0), "yz": (2, 1)}
VARIABLES = ("conformation", "log", "root", "cholesky", "log_cholesky", "stress")
VARIABLES += tuple(f"peterlin_{variable}" for variable in VARIABLES)
BOUND, MODULUS, REST, POINTS = 400.0, 0.3, 1.2, 50
FORMS = [
    (variable, bound)
    for variable in VARIABLES
    for bound in (None, BOUND)
    if bound or not variable.startswith("peterlin")
]


def trace(tensors):
    return np.trace(tensors, axis1=-2, axis2=-1)[..., None, None]


def with_diagonal(tensors, function):
    changed, index = tensors.copy(), np.arange(tensors.shape[-1])
    changed[..., index, index] = function(tensors[..., index, index])
    return changed


def held_as(variable, conformation):
    identity, plain = np.eye(conformation.shape[-1]), variable.removeprefix("peterlin_")
    if plain not in (variable, "stress"):
        return held_as(plain, MODULUS * conformation / (1 - trace(conformation) / BOUND))
    return {
        "conformation": lambda: conformation,
        "log": lambda: np.array([scipy.linalg.funm(one, np.log) for one in conformation]),
        "root": lambda: np.array([scipy.linalg.sqrtm(one) for one in conformation]),
        "cholesky": lambda: np.linalg.cholesky(conformation),
        "log_cholesky": lambda: with_diagonal(np.linalg.cholesky(conformation), np.log),
        "stress": lambda: MODULUS * (conformation - REST * identity),
        "peterlin_stress": lambda: (
            MODULUS * (conformation / (1 - trace(conformation) / BOUND) - REST * identity)
        ),
    }[variable]()


def eigenvalues_of(variable, lower):
    """Those of C, from the lower triangle that the host holds."""
    if (plain := variable.removeprefix("peterlin_")) not in (variable, "stress"):
        values = eigenvalues_of(plain, lower) / MODULUS
        return values / (1 + values.sum(axis=-1, keepdims=True) / BOUND)
    if variable.endswith("cholesky"):
        factor = with_diagonal(lower, np.exp) if variable == "log_cholesky" else lower
        return np.linalg.svd(factor, compute_uv=False) ** 2
    values = np.linalg.eigvalsh(lower)
    if variable.endswith("stress"):
        values = values / MODULUS + REST
        return (
            values / (1 + values.sum(axis=-1, keepdims=True) / BOUND)
            if variable == "peterlin_stress"
            else values
        )
    return {
        "conformation": values,
        "root": values * np.abs(values),
        "log": np.exp(np.minimum(values, 700)),
    }[variable]


def bind(host, variable, bound, tensors, count):
    views = {
        name: tensors[:, row, column] for name, (row, column) in list(COMPONENTS.items())[:count]
    }
    host.bind_polymer(variable, extensibility=bound, modulus=MODULUS, rest=REST, **views)


def random_conformation(count, rng):
    size = 2 if count == 3 else 3
    factor = 2 * rng.normal(size=(POINTS, size, size))
    if count == 4:
        factor[:, 2, :2] = factor[:, :2, 2] = 0
    conformation = factor @ factor.swapaxes(1, 2) + 0.5 * np.eye(size)
    conformation[0] = np.eye(size)
    return conformation


@pytest.mark.parametrize("count", [3, 4, 6])
@pytest.mark.parametrize(("variable", "bound"), FORMS)
def test_every_variable_is_recorded_as_the_root(variable, bound, count, tmp_path):
    conformation = random_conformation(count, np.random.default_rng(count))
    recorder = podleap.Recorder(tmp_path / "recording", interval=1, dtype="float64")
    bind(recorder, variable, bound, held_as(variable, conformation), count)
    recorder.record(0)
    root = held_as(
        "root", conformation / (1 - trace(conformation) / bound) if bound else conformation
    )
    for name, values in podleap.open_snapshots(tmp_path / "recording").fields([0]).items():
        np.testing.assert_allclose(values[0], root[:, *COMPONENTS[name[1:]]], atol=1e-10)


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """Of tensors that go round three random states."""
    made = {}
    for count in (3, 4, 6):
        states = [random_conformation(count, np.random.default_rng(seed)) for seed in range(3)]
        for bound in (None, BOUND):
            path = tmp_path_factory.mktemp("polymer") / "recording"
            recorder = podleap.Recorder(path, interval=1, dtype="float64")
            for time in range(90):
                bind(recorder, "conformation", bound, states[time % 3], count)
                recorder.record(time)
            made[count, bound] = states, podleap.fit(path, dtype="float64")
    return made.get


@pytest.mark.parametrize("count", [3, 4, 6])
@pytest.mark.parametrize(("variable", "bound"), FORMS)
def test_every_variable_comes_back_from_a_leap(models, variable, bound, count):
    states, model = models((count, bound))
    held = [held_as(variable, state) for state in states]
    coupler, memory = podleap.Coupler(model), held[0].copy()
    bind(coupler, variable, bound, memory, count)
    for time in range(40):
        memory[...] = held[time % 3]
        if (event := coupler.advance(time)).kind == "leap":
            break
    assert event.kind == "leap"
    np.testing.assert_allclose(
        np.tril(memory), np.tril(held[round(event.time) % 3]), rtol=1e-3, atol=1e-3
    )


@given(
    st.sampled_from(FORMS),
    st.sampled_from([3, 4, 6]),
    st.sampled_from([np.float32, np.float64]),
    st.lists(st.floats(-1e30, 1e30) | st.floats(-100, 100), min_size=2, max_size=2),
)
def test_any_coefficients_give_a_valid_tensor(models, form, count, dtype, coefficients):
    variable, bound = form
    states, model = models((count, bound))
    memory, host = np.zeros(states[0].shape, dtype), podleap._core.ArrayModel(model.path, "auto")
    bind(host, variable, bound, memory, count)
    host.reconstruct_into(np.array(coefficients), None)
    values = eigenvalues_of(variable, memory.astype(float))
    assert np.isfinite(memory).all()
    assert (values > 0).all()
    assert not bound or (values.sum(axis=1) < bound).all()


def test_a_wrong_bound_is_named(models):
    states, model = models((3, BOUND))
    coupler = podleap.Coupler(model)
    bind(coupler, "conformation", 900.0, states[0], 3)
    with pytest.raises(podleap.Error, match=r"extensibility 900 but model .* has 400"):
        coupler.check()
    bind(coupler, "conformation", BOUND, 100 * states[0], 3)
    with pytest.raises(podleap.Error, match="tr C exceeds"):
        coupler.advance(0)
