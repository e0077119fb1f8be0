import os
import signal
import subprocess
import sys
import time

import numpy as np

import podleap
from ranks import BIN, command, message_of, on_ranks
from toy import INTERVAL, Toy, exact


def stop_on_probation(comm, model, path):
    toy = Toy(comm)
    coupler = toy.couple(model, noise=True)
    leap = toy.run_to("leap", coupler)
    toy.sample(coupler)
    toy.bind(podleap.Checkpoint(path, comm)).save(toy.time, coupler, notes="mine")
    return leap.start, go_on(toy, coupler)


def go_on(toy, coupler):
    coupler.reject()
    rollback = toy.sample(coupler)
    undone = toy.state.copy(), toy.steps.copy()
    toy.run_to("commit", coupler)
    return rollback.time, *undone, toy.time, toy.state.copy()


def restart(comm, model, path):
    toy = Toy(comm, amplitude=0)
    coupler, checkpoint = toy.couple(model, noise=True), podleap.Checkpoint(path, comm)
    for field in reversed(toy.fields()):
        field.bind_to(checkpoint)
    toy.time = checkpoint.restore(coupler)
    assert (checkpoint.notes, coupler.on_probation) == ("mine", True)
    return go_on(toy, coupler)


def test_a_restart_on_probation_can_still_roll_back_on_any_ranks(toy_model, tmp_path):
    def joined(results):
        times, states, steps, ends, finals = zip(*results, strict=True)
        return (
            times[0],
            np.concatenate(states, axis=1),
            np.concatenate(steps),
            ends[0],
            np.concatenate(finals, axis=1),
        )

    starts, unbroken = zip(
        *on_ranks(2, stop_on_probation, toy_model, tmp_path / "checkpoint"), strict=True
    )
    *exactly, final = joined(unbroken)
    assert exactly[0] == starts[0]
    for count in (1, 2, 3):
        *found, state = joined(on_ranks(count, restart, toy_model, tmp_path / "checkpoint"))
        assert all(map(np.array_equal, found, exactly))
        np.testing.assert_allclose(state, final, rtol=0, atol=0 if count == 2 else 1e-5)


def with_private_memory(comm, path):
    toy, private = Toy(comm), np.full(12 // comm.size, float(comm.rank))
    checkpoint = toy.bind(podleap.Checkpoint(path, comm))
    checkpoint.carry("work", private)
    if not checkpoint.exists:
        checkpoint.save(0)
    private[:] = -1
    return message_of(checkpoint.restore), private[0]


def test_memory_without_a_place_restarts_only_on_the_same_partition(tmp_path):
    assert on_ranks(2, with_private_memory, tmp_path / "checkpoint") == [
        ("no error", 0),
        ("no error", 1),
    ]
    for message, value in on_ranks(3, with_private_memory, tmp_path / "checkpoint"):
        assert ("same partition" in message, value) == (True, -1)


def test_a_checkpoint_is_for_one_model(toy_model, toy_recording, tmp_path):
    toy = Toy()
    checkpoint = toy.bind(podleap.Checkpoint(tmp_path / "checkpoint"))
    checkpoint.save(0, toy.couple(toy_model))
    assert "another model" in message_of(
        lambda: checkpoint.restore(toy.couple(podleap.fit(toy_recording, 4, "linear")))
    )


class Killed(Exception):
    pass


class Mortal(Toy):
    def __init__(self, steps):
        super().__init__()
        self.left = steps

    def step(self, dt):
        self.left -= 1
        if self.left < 0:
            raise Killed
        super().step(dt)


def test_learning_and_leaping_survive_many_kills(tmp_path):
    options = {"interval": INTERVAL, "learn_snapshots": 120, "checkpoint_every": 3, "resume": True}
    whole, kills = Toy(), 0
    unbroken = podleap.run_hybrid(whole, None, 300, output=tmp_path / "unbroken", **options)
    for steps in np.random.default_rng(0).integers(1, 25, 200):
        try:
            broken = podleap.run_hybrid(
                toy := Mortal(steps), None, 300, output=tmp_path / "broken", **options
            )
            break
        except Killed:
            kills += 1
    assert kills > 20
    assert np.array_equal(toy.state, whole.state)
    assert broken.events == unbroken.events
    assert np.array_equal(broken.moments.variance, unbroken.moments.variance)
    np.testing.assert_allclose(whole.state, exact(300), atol=5e-3)
    assert unbroken.summary["snapshots"]["all"] == 600
    assert unbroken.rom.count > 400


def test_a_killed_simulation_resumes_bit_for_bit_or_on_other_ranks(tmp_path):
    (tmp_path / "case.toml").write_text(
        "[grid]\nx_cells = 32\ny_cells = 32\naxis_spacing = 0.2\n[time]\nspin_up = 2\ninterval = "
        "0.4\n"
    )
    simulate = ["simulate", tmp_path / "case.toml", "--snapshots=1500", "--resume", "-o"]
    command(*simulate, tmp_path / "unbroken", ranks=2)
    unbroken = podleap.open_snapshots(tmp_path / "unbroken").read()

    launch = [
        BIN / "mpiexec",
        "-n",
        "2",
        sys.executable,
        "-m",
        "podleap",
        *simulate,
        tmp_path / "killed",
    ]
    with subprocess.Popen(
        launch, start_new_session=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as process:
        snapshots = tmp_path / "killed" / "snapshots.npy"
        while not snapshots.exists() or snapshots.stat().st_size < 130 * unbroken[0].nbytes:
            assert process.poll() is None
            time.sleep(0.002)
        os.killpg(process.pid, signal.SIGINT)
        process.wait(timeout=10)
    kept = podleap.open_snapshots(tmp_path / "killed").read()
    assert 100 < len(kept) < 1500
    assert np.array_equal(kept, unbroken[: len(kept)])
    command(*simulate, tmp_path / "killed", ranks=2)
    assert np.array_equal(podleap.open_snapshots(tmp_path / "killed").read(), unbroken)

    simulate[2] = "--snapshots=1501"
    command(*simulate, tmp_path / "killed", ranks=1)
    command(*simulate, tmp_path / "unbroken", ranks=2)
    one, two = (
        podleap.open_snapshots(tmp_path / name).read([1500]) for name in ("killed", "unbroken")
    )
    assert np.abs(one - two).max() < 1e-5 * np.abs(two).max()


WRITER = """
import sys, numpy as np, podleap
model, folder = podleap.load(sys.argv[1]), sys.argv[2]
values = np.zeros(200_000)
checkpoint = podleap.Checkpoint(folder + "/checkpoint")
recorder = podleap.Recorder(folder + "/recording", interval=1, start=0, overwrite=True)
for host in (checkpoint, recorder):
    host.bind("q", values)
for time in range(10_000):
    values[:] = time
    checkpoint.save(time)
    recorder.record(time)
    model.save(folder + "/model", overwrite=True)
    print(flush=True)
"""


def test_a_kill_in_the_middle_of_a_write_leaves_everything_whole(toy_model, tmp_path):
    for delay in np.linspace(0, 0.03, 12):
        launch = [sys.executable, "-c", WRITER, toy_model, tmp_path]
        with subprocess.Popen(launch, stdout=subprocess.PIPE) as process:
            assert process.stdout.readline()
            time.sleep(delay)
            process.kill()
        checkpoint, values = podleap.Checkpoint(tmp_path / "checkpoint"), np.empty(200_000)
        checkpoint.bind("q", values)
        saved = checkpoint.restore()
        assert (values == saved).all()
        recorded = podleap.open_snapshots(tmp_path / "recording").read()
        assert len(recorded) in (saved, saved + 1)
        assert (np.arange(len(recorded)) == recorded.T).all()
        assert podleap.load(tmp_path / "model").modes == 6
