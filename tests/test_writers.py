"""One writer owns a folder or a log, and a host may restart from files of its own."""

import subprocess
import sys
from pathlib import Path

import numpy as np

import podleap
from podleap.hybrid import read_log
from ranks import message_of
from toy import INTERVAL, Toy, exact

HOLDER = """
import sys, time, podleap
from toy import Toy
model, folder = sys.argv[1:]
toy = Toy()
recorder = toy.bind(podleap.Recorder(folder + "/recording", interval=1))
recorder.record(0)
coupler = toy.couple(model, log=folder + "/log.jsonl")
coupler.advance(0)
def wait(event, _):
    if event.time > 20:
        print(flush=True)
        time.sleep(300)
podleap.run_hybrid(Toy(), model, 200, output=folder + "/run", checkpoint_every=2, on_event=wait)
"""


def test_a_live_writer_keeps_others_out_and_a_killed_one_does_not(toy_model, tmp_path):
    def record(**options):
        recorder = podleap.Recorder(tmp_path / "recording", interval=1, **options)
        Toy().bind(recorder).record(1 if "resume" in options else 0)

    def run(**options):
        podleap.run_hybrid(Toy(), toy_model, 200, output=tmp_path / "run", **options)

    attempts = [
        lambda: record(resume=True),
        lambda: record(overwrite=True),
        lambda: Toy().couple(toy_model, log=tmp_path / "log.jsonl").advance(0),
        lambda: run(resume=True),
        lambda: run(overwrite=True),
    ]
    launch = [sys.executable, "-c", HOLDER, toy_model, tmp_path]
    with subprocess.Popen(launch, stdout=subprocess.PIPE, cwd=Path(__file__).parent) as holder:
        try:
            assert holder.stdout.readline()
            before = {one: one.read_bytes() for one in tmp_path.rglob("*") if one.is_file()}
            assert all("is writing" in message_of(attempt) for attempt in attempts)
            assert before == {one: one.read_bytes() for one in tmp_path.rglob("*") if one.is_file()}
        finally:
            holder.kill()
    assert [message_of(attempt) for attempt in attempts] == ["no error"] * 5


def test_within_a_program_the_later_recorder_takes_over(tmp_path):
    toy = Toy()
    first = toy.bind(podleap.Recorder(tmp_path / "run", interval=1))
    first.record(0)
    second = toy.bind(podleap.Recorder(tmp_path / "run", interval=1, resume=True))
    second.record(1)
    assert "has taken over" in message_of(lambda: first.record(1))
    second.record(2)
    assert len(podleap.open_snapshots(tmp_path / "run").read()) == 3


def test_a_restart_of_the_hosts_own_keeps_its_sampling_times_and_is_reported(toy_model, tmp_path):
    toy, log = Toy(), tmp_path / "log.jsonl"
    leap = toy.run_to("leap", toy.couple(toy_model, log=log))
    toy.step(0.2)
    coupler = toy.couple(toy_model, log=log)
    while toy.time < 200 - 1e-9:
        toy.sample(coupler, until=200)
    np.testing.assert_allclose(toy.state, exact(200), atol=2e-3)
    samples = read_log(log).times / INTERVAL
    np.testing.assert_allclose(samples, samples.round(), atol=1e-9)
    run = podleap.load_run(log, toy_model)
    assert run.summary["unverified"] == [leap.start]
    assert f"from t = {leap.start:g} is unverified" in repr(run)
