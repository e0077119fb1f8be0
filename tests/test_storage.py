"""Damaged folders, overwriting and a full disk."""

import json
import re
import resource
import shutil
import signal

import pytest

import podleap
from ranks import message_of, on_ranks
from toy import Toy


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
    "format version 3, .* Upgrade podleap": lambda folder: edit_manifest(folder, version=3),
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


def test_nothing_is_overwritten_unless_asked_and_never_a_users_file(
    toy_model, waves_model, tmp_path
):
    model = podleap.load(toy_model)
    waves_model.save(tmp_path / "model")
    assert "already exists" in message_of(lambda: model.save(tmp_path / "model"))
    model.save(tmp_path / "model", overwrite=True)
    (tmp_path / "model" / "notes.txt").write_text("mine")
    assert "notes.txt" in message_of(lambda: waves_model.save(tmp_path / "model", overwrite=True))
    assert "not a podleap" in message_of(
        lambda: podleap.Recorder(tmp_path, interval=1, overwrite=True)
    )
    assert "is a model, not a checkpoint" in message_of(
        lambda: podleap.Checkpoint(tmp_path / "model")
    )
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model"]


def save_everywhere(comm, model, folder):
    for number in range(20):
        comm.Barrier()
        podleap.load(model).save(folder / str(number))


def test_every_rank_may_save_the_same_model(toy_model, tmp_path):
    on_ranks(3, save_everywhere, toy_model, tmp_path)
    assert [podleap.load(path).modes for path in tmp_path.iterdir()] == [6] * 20


def test_saving_again_mends_a_damaged_copy(toy_model, tmp_path):
    flip(shutil.copytree(toy_model, tmp_path / "copy") / "modes.npy", -9)
    podleap.load(toy_model).save(tmp_path / "copy", overwrite=True)
    assert podleap.load(tmp_path / "copy").modes == 6


def fill_the_disk(_, model, other, folder):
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
        message_of(lambda: podleap.load(other).save(folder / "model", overwrite=True)),
    ]
    resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    return messages, recorder.snapshots


def test_a_full_disk_leaves_earlier_results_whole(toy_model, waves_model, tmp_path):
    ((messages, recorded),) = on_ranks(1, fill_the_disk, toy_model, waves_model.path, tmp_path)
    assert all(str(tmp_path) in message for message in messages), messages
    assert "too large" in messages[0]
    assert len(podleap.open_snapshots(tmp_path / "recording").read()) == recorded == 8
    assert Toy().bind(podleap.Checkpoint(tmp_path / "checkpoint")).restore() == 1.5
    assert list(podleap.load(tmp_path / "model").layout) == ["u", "v", "Sxx", "Sxy", "Syy"]
    assert len(list(tmp_path.iterdir())) == 3
