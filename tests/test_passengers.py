"""Carried fields that accumulate, and times that no leap may cross."""

import numpy as np
import pytest

import podleap
from flows import WAVE, Cycle
from ranks import message_of
from toy import Toy


class Summing(Cycle):
    """Keeps the integral of q^2, and a field that derives from q alone."""

    kind = podleap.Carried

    def __init__(self, **options):
        super().__init__(**options)
        self.integral, self.slope = np.zeros(32), np.zeros(32)

    def fields(self):
        carried = self.kind("integral", self.integral), podleap.Carried("slope", self.slope)
        return [*super().fields(), *carried]

    def advance(self, dt):
        super().advance(dt)
        self.integral += dt * self.q**2
        self.slope[:] = np.gradient(self.q)


class Riding(Summing):
    kind = podleap.Passenger

    def advance_passengers(self, start, end, fields_at):
        for time in np.arange(start + self.dt, end + self.dt / 2, self.dt):
            self.integral += self.dt * fields_at(time, "q")["q"] ** 2


def test_an_accumulating_field_is_named_and_never_left_behind(cycle_model):
    run = podleap.run_hybrid(flow := Summing(), cycle_model, 500)
    assert np.array_equal(flow.integral, Summing().run_until(500).integral)
    assert '"integral" accumulates' in run.events[-20]["reason"]
    assert all(cure in run.events[-20]["reason"] for cure in ("passengers", "frozen", "record"))
    assert run.events[-20]["trusted"]


def test_a_frozen_field_may_stand_still_and_a_derived_one_needs_nothing(cycle_model):
    run = podleap.run_hybrid(Summing(), cycle_model, 500, settings={"frozen": ["integral"]})
    assert run.leapt.mean() > 0.9
    assert '"intgral" is not carried' in message_of(
        lambda: podleap.run_hybrid(Summing(), cycle_model, 9, settings={"frozen": "slope, intgral"})
    )


def test_a_random_solvers_derived_field_is_no_passenger(tmp_path):
    model = Cycle(kick=0.02).fit(tmp_path, 2000)
    run = podleap.run_hybrid(Summing(kick=0.02), model, 5000, settings={"frozen": "integral"})
    assert run.leapt.mean() > 0.9


def test_a_passenger_rides_through_leaps_and_rollbacks(cycle_model):
    rejected = []

    def reject_the_first(event, coupler):
        if event.kind == "leap" and not event.replay and not rejected:
            rejected.append(event)
            coupler.reject()

    run = podleap.run_hybrid(flow := Riding(), cycle_model, 1000, on_event=reject_the_first)
    assert (run.leapt.mean() > 0.9, run.summary["events"]["rollback"]) == (True, 1)
    times = 0.5 * np.arange(1, 2001)[:, None]
    truth = 0.5 * ((np.exp(1j * times) * WAVE).real ** 2).sum(axis=0)
    np.testing.assert_allclose(flow.integral, truth, rtol=1e-4)


def test_a_passenger_needs_its_method(cycle_model):
    flow = Summing()
    flow.kind = podleap.Passenger
    assert "needs a method advance_passengers" in message_of(
        lambda: podleap.run_hybrid(flow, cycle_model, 100)
    )


@pytest.mark.parametrize("stops", [[301.2, 100], "100, 301.2", np.array([100, 301.2])], ids=str)
def test_no_leap_or_probation_crosses_a_stop(toy_model, stops):
    run = podleap.run_hybrid(Toy(), toy_model, 500, settings={"stops": stops})
    for stop in (100, 301.2):
        leap = next(one for one in run.events if one["kind"] == "leap" and one["time"] >= stop)
        assert leap["start"] >= stop
        assert leap["replay"]
        assert not any(
            one["on_probation"] for one in run.events if stop - 0.5 < one["start"] < stop
        )
    assert run.leapt.mean() > 0.8


def test_a_forcing_that_starts_at_a_stop_is_met(cycle_model):
    class Switching(Cycle):
        def advance(self, dt):
            self.frequency = 1.01 if self.time >= 700 else 1
            super().advance(dt)

    run = podleap.run_hybrid(flow := Switching(), cycle_model, 1000, settings={"stops": 700})
    assert run.leapt.sum() > 1300
    np.testing.assert_allclose(flow.q, Switching().run_until(1000).q, atol=2e-3)
