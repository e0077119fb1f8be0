"""Mistakes on one rank, and damaged folders: the cause is named on every rank."""

import json
import re
import resource
import shutil
import signal

import numpy as np
import pytest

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


def flip(path, position):
    content = bytearray(path.read_bytes())
    content[position] ^= 1
    path.write_bytes(content)


def edit_manifest(folder, **changes):
    (folder / "manifest.json").write_text(
        json.dumps(json.loads((folder / "manifest.json").read_text()) | changes)
    )


DAMAGE = {
    r"modes\.npy\" is truncated": lambda folder: (folder / "modes.npy").write_bytes(
        (folder / "modes.npy").read_bytes()[:-8]
    ),
    r"modes\.npy\" was altered: row 5": lambda folder: flip(folder / "modes.npy", -9),
    r"library\.npy\" was altered": lambda folder: flip(folder / "library.npy", 200),
    r"mean\.npy\" was altered: its header": lambda folder: flip(folder / "mean.npy", 30),
    r"forecaster\.pt\" was truncated or altered": lambda folder: flip(
        folder / "forecaster.pt", 999
    ),
    r"cannot open .*parameters\.npy": lambda folder: (folder / "parameters.npy").unlink(),
    "format version 2, .* Upgrade podleap": lambda folder: edit_manifest(folder, version=2),
    r"manifest\.json\" was altered": lambda folder: edit_manifest(folder, interval=0.25),
    "not valid JSON": lambda folder: (folder / "manifest.json").write_text("{"),
    "does not exist": shutil.rmtree,
}


def open_all(comm, folders):
    return [message_of(lambda folder=folder: podleap.Coupler(folder, comm)) for folder in folders]


def test_a_damaged_model_is_named_on_all_ranks(toy_model, tmp_path):
    folders = [shutil.copytree(toy_model, tmp_path / str(number)) for number in range(len(DAMAGE))]
    for folder, damage in zip(folders, DAMAGE.values(), strict=True):
        damage(folder)
    for messages in [
        [message_of(lambda one=one: podleap.load(one)) for one in folders],
        *on_ranks(2, open_all, folders),
    ]:
        for pattern, message in zip(DAMAGE, messages, strict=True):
            assert re.search(pattern, message), message


def test_an_altered_recording_is_not_fitted(toy_recording, tmp_path):
    copy = shutil.copytree(toy_recording, tmp_path / "recording")
    flip(copy / "snapshots.npy", 128 + 480 * 7 + 3)
    with pytest.raises(podleap.Error, match="altered: row 7"):
        podleap.fit(copy)


def test_a_manifest_survives_an_editor(toy_model, tmp_path):
    manifest = shutil.copytree(toy_model, tmp_path / "model") / "manifest.json"
    manifest.write_bytes(
        json.dumps(json.loads(manifest.read_text()), indent=4)
        .replace("\n", "\r\n")
        .encode("utf-8-sig")
    )
    assert podleap.load(manifest.parent).modes == 6


def test_nothing_is_overwritten_unless_asked_and_never_a_users_file(toy_model, tmp_path):
    model = podleap.load(toy_model)
    model.save(tmp_path / "model")
    assert "already exists" in message_of(lambda: model.save(tmp_path / "model"))
    model.save(tmp_path / "model", overwrite=True)
    (tmp_path / "model" / "notes.txt").write_text("mine")
    assert "notes.txt" in message_of(lambda: model.save(tmp_path / "model", overwrite=True))
    assert "not a podleap" in message_of(
        lambda: podleap.Recorder(tmp_path, interval=1, overwrite=True)
    )
    assert "is a model, not a checkpoint" in message_of(
        lambda: podleap.Checkpoint(tmp_path / "model")
    )
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model"]


def fill_the_disk(_, model, folder):
    toy = Toy()
    recorder, checkpoint = (
        toy.bind(podleap.Recorder(folder / "recording", interval=1)),
        toy.bind(podleap.Checkpoint(folder / "checkpoint")),
    )
    checkpoint.save(1.5)
    podleap.load(model).save(folder / "model")
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (4000, usual[1]))
    messages = [
        message_of(lambda: [recorder.record(time) for time in range(20)]),
        message_of(lambda: checkpoint.save(2.5, notes="x" * 5000)),
        message_of(lambda: podleap.load(model).save(folder / "model", overwrite=True)),
    ]
    resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    return messages, recorder.snapshots


def test_a_full_disk_leaves_earlier_results_whole(toy_model, tmp_path):
    ((messages, recorded),) = on_ranks(1, fill_the_disk, toy_model, tmp_path)
    assert all(str(tmp_path) in message for message in messages), messages
    assert "too large" in messages[0]
    assert len(podleap.open_snapshots(tmp_path / "recording").read()) == recorded == 8
    assert Toy().bind(podleap.Checkpoint(tmp_path / "checkpoint")).restore() == 1.5
    assert podleap.load(tmp_path / "model").modes == 6
    assert len(list(tmp_path.iterdir())) == 3
