"""Mistakes on one rank: the cause is named on every rank."""

import re

import numpy as np

import podleap
from ranks import message_of, on_ranks
from toy import INTERVAL, Toy, noisy_waves


def mistakes(comm, model, velocity_only, folder):
    last = comm.rank == comm.size - 1

    def after(mistake):
        def attempt():
            toy = Toy(comm)
            coupler = toy.couple(model)
            if last:
                mistake(toy, coupler, (toy.rows.start, 0))
            coupler.advance(0)

        return message_of(attempt)

    def without_v():
        toy, coupler = Toy(comm), podleap.Coupler(model, comm)
        for field in toy.fields()[::2]:
            field.bind_to(coupler)
        coupler.check()

    def nan_in_a_recording():
        toy = Toy(comm)
        recorder = toy.bind(podleap.Recorder(folder / "recording", comm, interval=INTERVAL))
        recorder.record(0)
        toy.state[3, -1, 1] = np.inf if last else 0
        recorder.record(INTERVAL)

    def nan_in_the_data():
        fields = noisy_waves(50)
        fields["v"][3, 8, 6] = np.nan
        podleap.compute_pod(fields, comm=comm)

    def no_polymer():
        coupler = podleap.Coupler(velocity_only, comm)
        coupler.set("host_has_polymer", True)
        if last:
            coupler.bind("u", np.zeros((6, 4)))
        coupler.check()

    return {
        r"cover 8 x 6 points but model .* expects 6 x 4": after(
            lambda toy, c, at: c.bind("u", toy.padded[0], offset=at)
        ),
        "leave a gap": after(
            lambda toy, c, at: c.bind("u", toy.state[0, 1:], offset=(at[0] + 1, 0))
        ),
        "overlap": after(lambda toy, c, at: c.bind("u", np.zeros((6, 4)))),
        'field "p" is bound, but model': after(lambda toy, c, at: c.bind("p", np.zeros((6, 4)))),
        'field "v" is missing': message_of(without_v),
        r'field "v": the value at \(5, 3\) is NaN': after(
            lambda toy, c, at: toy.state.__setitem__((1, -1, -1), np.nan)
        ),
        "float32 or float64, not int64": after(
            lambda toy, c, at: c.bind("u", np.zeros((2, 4), int), offset=at)
        ),
        "2 axes but 3 offsets": after(
            lambda toy, c, at: c.bind("u", toy.state[0], offset=(0, 0, 0))
        ),
        "2 axes but 1 offsets": after(lambda toy, c, at: c.carry("p", toy.state[0], offset=(0,))),
        "is read-only": after(
            lambda toy, c, at: c.bind("u", np.broadcast_to(0.0, (2, 4)), offset=at)
        ),
        'no setting "sead"': after(lambda toy, c, at: c.set("sead", 1)),
        "must be one of conformation": after(
            lambda toy, c, at: c.bind_polymer("logarithm", xx=toy.steps, xy=toy.steps, yy=toy.steps)
        ),
        "Is this the same grid": after(
            lambda toy, c, at: c.bind("u", toy.state[0], offset=at, weights=toy.steps + 2)
        ),
        r"component xy at \(5, 1\) is inf": message_of(nan_in_a_recording),
        r'"v" at \(8, 6\) is NaN in snapshot 3': message_of(nan_in_the_data),
        "forecast only: it has no polymer": message_of(no_polymer),
    }


def test_a_mistake_on_one_rank_is_named_on_all(toy_model, tmp_path):
    velocity_only = podleap.fit(
        podleap.open_snapshots({"u": noisy_waves(60)["u"][:, :6, :4]}, interval=1), 3, "linear"
    )
    for messages in on_ranks(3, mistakes, toy_model, velocity_only.path, tmp_path):
        for pattern, message in messages.items():
            assert re.search(pattern, message), message
    assert len(podleap.open_snapshots(tmp_path / "recording")) == 1
