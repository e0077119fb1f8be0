import hypothesis
import pytest

import podleap
from flows import Cycle
from toy import INTERVAL, Toy, noisy_waves

hypothesis.settings.register_profile("podleap", deadline=None, derandomize=True, database=None)
hypothesis.settings.load_profile("podleap")


@pytest.fixture(scope="session")
def toy_recording(tmp_path_factory):
    path = tmp_path_factory.mktemp("toy") / "recording"
    podleap.record(Toy(), path, interval=INTERVAL, snapshots=300)
    return path


@pytest.fixture(scope="session")
def toy_model(toy_recording):
    return podleap.fit(toy_recording, output=toy_recording.with_name("model")).path


@pytest.fixture(scope="session")
def waves():
    return podleap.open_snapshots(noisy_waves(1000), interval=0.1)


@pytest.fixture(scope="session")
def waves_model(waves):
    return podleap.fit(waves, 6, "linear")


@pytest.fixture(scope="session")
def cycle_model(tmp_path_factory):
    return Cycle().fit(tmp_path_factory.mktemp("cycle"))
